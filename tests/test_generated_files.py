from tools.files import generated_files


def test_the_generated_files_are_up_to_date():
    old = [path.name for path, text in generated_files().items() if path.read_text("utf-8") != text]
    assert old == [], "run `python -m tools`"
