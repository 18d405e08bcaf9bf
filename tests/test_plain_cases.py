import pytest
from cases_runner import check_case
from support import REPOSITORY


@pytest.mark.parametrize("case", sorted((REPOSITORY / "tests/cases/plain").iterdir()), ids=lambda case: case.name)
def test_plain_case(case):
    check_case(case)
