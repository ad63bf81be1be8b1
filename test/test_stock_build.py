"""What a stock Jazzy needs, which the wheels that the tests run on would forgive."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ament_index_python import get_package_prefix

ROOT = Path(__file__).resolve().parents[1]
ROS_PACKAGE = re.compile(r"\w+_(msgs|srvs|interfaces)|rclpy|launch\w*|message_filters|ament_\w+")


def test_cmake_configures_with_a_generator_that_exports_no_includes(tmp_path):
    """The wheels patch rosidl_generator_py to export Python's includes. This undoes the patch."""
    generator = tmp_path / "stock" / "share" / "rosidl_generator_py"
    prefix = Path(get_package_prefix("rosidl_generator_py"))
    shutil.copytree(prefix / "share" / "rosidl_generator_py", generator)
    (generator.parents[1] / "lib").symlink_to(prefix / "lib")
    script = generator / "cmake" / "rosidl_generator_py_generate_interfaces.cmake"
    released, patches = re.subn(r"PUBLIC(?= \$\{Python3_INCLUDE)", "PRIVATE", script.read_text())
    if not patches and "Python3::NumPy" in released:
        pytest.skip("this generator is the released one, and it has built the package")
    assert patches == 1
    script.write_text(released + '\nmessage(STATUS "with the released generator")\n')

    source = tmp_path / "source"
    (source / "msg").mkdir(parents=True)
    for file in ("CMakeLists.txt", "package.xml", "msg/Result.msg"):  # one message is quick
        shutil.copy(ROOT / file, source / file)
    options = [f"-Drosidl_generator_py_DIR={script.parent}", "-DBUILD_TESTING=OFF"]
    options += [f"-DPython3_EXECUTABLE={sys.executable}"]
    result = subprocess.run(
        ["cmake", "-S", source, "-B", tmp_path / "build", *options],
        env={**os.environ, "AMENT_PREFIX_PATH": str(prefix), "CMAKE_PREFIX_PATH": str(prefix)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "with the released generator" in result.stdout
    written = (file.read_text() for file in (tmp_path / "build").rglob("*Export*.cmake"))
    assert not any("-NOTFOUND" in text for text in written)


def test_rosdep_installs_every_ros_package_that_is_imported():
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    declared = {entry.text for entry in manifest if entry.tag in ("depend", "exec_depend")}
    imported = set()
    for file in [*ROOT.glob("follower_ros/**/*.py"), *ROOT.glob("launch/*.py")]:
        for statement in ast.walk(ast.parse(file.read_text())):
            if isinstance(statement, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom) and statement.module:
                imported.add(statement.module.partition(".")[0])
    assert "rclpy" in imported
    assert set(filter(ROS_PACKAGE.fullmatch, imported)) - declared == set()


def test_a_wheel_holds_every_file_of_the_package(tmp_path):
    """The prior whitening and the vocabulary are data, which setuptools leaves out unless told."""
    source = tmp_path / "source"
    unbuilt = shutil.ignore_patterns("__pycache__")
    for folder in ("follower_ros", "requirements"):
        shutil.copytree(ROOT / folder, source / folder, ignore=unbuilt)
    for file in ("setup.py", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    command = [sys.executable, "setup.py", "-q", "build_py", "--build-lib", tmp_path / "built"]
    subprocess.run(command, cwd=source, check=True, capture_output=True)

    def files(root):
        return {one.relative_to(root) for one in root.glob("follower_ros/**/*") if one.is_file()}

    assert files(tmp_path / "built") == files(source)
