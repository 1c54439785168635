"""What `mvn deploy` must leave in a repository."""

from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

CONTENTS = {
    "": ["dev/gemmgrid/GridMatrix.class", "gemmgrid/__init__.py", "META-INF/LICENSE"],
    "-sources": ["dev/gemmgrid/GridMatrix.java", "dev/gemmgrid/cuda/loader/Nccl.java"],
    "-javadoc": ["index.html", "dev/gemmgrid/GridMatrix.html", "dev/gemmgrid/ml/PcaModel.html"],
}


def check_published(group: Path) -> None:
    poms = sorted(group.rglob("*.pom"))
    assert [pom.parents[1].name for pom in poms] == ["gemmgrid-cuda12", "gemmgrid-cuda13"]
    for pom in poms:
        assert "${" not in pom.read_text()
        elements = {child.tag.partition("}")[2] for child in ElementTree.parse(pom).getroot()}
        assert elements >= {"groupId", "version", "name", "description", "licenses"}
        assert not elements & {"parent", "dependencies", "properties", "profiles"}
        for classifier, names in CONTENTS.items():
            with ZipFile(pom.with_name(f"{pom.stem}{classifier}.jar")) as jar:
                assert set(names) <= set(jar.namelist())
