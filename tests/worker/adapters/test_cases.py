import pytest
from support import environments
from support.cases_runner import check_case

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", sorted(environments.CASES.iterdir()), ids=lambda case: case.name)
def test_framework_case(case, monkeypatch, share_imports):
    for name, value in environments.QUIET.items():
        monkeypatch.setenv(name, value)
    python = environments.chainless() if case.name == "chainless" else environments.frameworks()
    share_imports(python, *sorted(case.glob("*.py")))
    check_case(case, "--python", python)
