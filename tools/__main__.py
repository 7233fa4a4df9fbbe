"""Write the generated files."""

from tools.files import generated_files

for path, content in generated_files().items():
    path.write_text(content, "utf-8")
