"""trim_growth.py OLD.abi NEW.abi prints NEW, less the fields added at the end of a struct that may
grow. abidiff has a suppression for this, but it also hides every other change in such a struct and
in the types that it points to."""

import sys
from xml.etree import ElementTree

MAY_GROW = ["cache_stats", "engine_options", "launch", "node", "op", "schema", "tad_pack"]


def main() -> None:
    old, new = (ElementTree.parse(path) for path in sys.argv[1:])
    for name in MAY_GROW:
        definitions = f".//class-decl[@name='dop_{name}'][@size-in-bits]"
        old_size = int(old.findall(definitions)[0].attrib["size-in-bits"])
        for struct in new.findall(definitions):
            for field in struct.findall("data-member"):
                if int(field.attrib["layout-offset-in-bits"]) >= old_size:
                    struct.remove(field)
                    struct.set("size-in-bits", str(old_size))
    new.write(sys.stdout, encoding="unicode")


if __name__ == "__main__":
    main()
