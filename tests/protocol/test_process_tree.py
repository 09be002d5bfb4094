from types import SimpleNamespace

from protocol.process_tree import without_strangers


def process(pid, parent, started):
    return SimpleNamespace(pid=pid, ppid=lambda: parent, create_time=lambda: started)


def test_an_orphan_whose_parents_id_we_were_given_is_not_ours_and_nor_are_its_children():
    root = process(1, parent=0, started=10)
    child, grandchild = process(2, parent=1, started=50), process(3, parent=2, started=50)
    stranger, its_child = process(4, parent=2, started=20), process(5, parent=4, started=60)

    found = without_strangers(root, [child, stranger, grandchild, its_child])

    assert found == [child, grandchild]
