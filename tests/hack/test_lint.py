"""clang-tidy's cache must never hide a finding."""

import json
import os
import shutil
import subprocess
import sys

from lab import ROOT


def test_a_pass_is_remembered_until_a_header_changes(tmp_path):
    source, header = tmp_path / "a.cpp", tmp_path / "a.h"
    shutil.copy(ROOT / ".clang-tidy", tmp_path)
    shutil.copy(ROOT / ".clang-format", tmp_path)
    source.write_text('#include "a.h"\n')
    header.write_text("inline int* none() { return nullptr; }\n")
    entry = {"directory": str(tmp_path), "file": str(source), "command": f"c++ -std=c++20 -o a.o -c {source}"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))

    def lint():
        command = [sys.executable, ROOT / "hack/lint.py", "--build", tmp_path, source]
        result = subprocess.run(
            command, env=os.environ | {"GANGWAY_CACHE": str(tmp_path)}, capture_output=True, text=True
        )
        return result.returncode, "a.cpp (" in result.stdout, "modernize-use-nullptr" in result.stdout

    assert lint() == (0, True, False)
    assert lint() == (0, False, False)
    header.write_text("inline int* none() { return 0; }\n")
    assert lint() == (1, True, True)
    assert lint() == (1, True, True)
