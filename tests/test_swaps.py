"""Buffers that change places in no fixed order are each still freed once."""

import pytest
from proofs import leave_proofs_alone
from variants import versions

LOOPS = {
    "nested": "for (int i = 0; i < a; i++) for (int j = 0; j < b; j++) «x = y|std::swap(x, y)»;",
    "sometimes": "for (int i = 0; i < a; i++) if (i % 3) «y = x|std::swap(x, y)»;",
    "three": "for (int i = 0; i < a; i++) { if (i < b) std::swap(x, y); if (i % 5 == 4) «z = y|std::swap(y, z)»; }",
    "equal at first": "«y = x;|» for (int i = 0; i < a; i++) if (i < b) std::swap(x, z), std::swap(y, z);",
}


@pytest.mark.parametrize("name", LOOPS)
def test_swapped_buffers_stay_apart(checked, monkeypatch, name):
    leave_proofs_alone(monkeypatch.setattr)
    source = f"""
        #include <utility>
        void run(int a, int b) {{
          char *x = new char[4], *y = new char[4], *z = new char[4];
          {LOOPS[name]}
          delete[] x, delete[] y, delete[] z;
        }}"""
    assert [checked(version, "a.cpp").verdict for version in versions(source)] == ["unknown", "safe"]
