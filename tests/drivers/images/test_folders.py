import pytest

from formwatch_drivers.errors import ImageError
from formwatch_drivers.images import list_classes, list_images


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


def test_images_come_in_natural_order_without_strays(tmp_path):
    images = ["1.pgm", "f2.PNG", "F9.Tiff", "f10.jpeg", "f10a.bmp", "²3.png"]
    touch(tmp_path, *images, "Thumbs.db", "._f2.PNG", "notes.txt", "folder.png/a.png")
    assert [path.name for path in list_images(tmp_path)] == images


def test_classes_are_the_subfolders_that_hold_images(tmp_path):
    touch(tmp_path, "10/a.png", "9/b.png", "9/a.png", "notes/a.txt", ".git/a.png", "loose.png")
    classes = {
        name: [path.name for path in paths] for name, paths in list_classes(tmp_path).items()
    }
    assert list(classes.items()) == [("9", ["a.png", "b.png"]), ("10", ["a.png"])]


@pytest.mark.parametrize("listing", [list_images, list_classes])
@pytest.mark.parametrize("name", ["empty", "missing"])
def test_an_empty_or_missing_folder_is_named(tmp_path, listing, name):
    touch(tmp_path, "empty/Thumbs.db")
    with pytest.raises(ImageError, match=name):
        listing(tmp_path / name)
