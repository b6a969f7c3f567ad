import pytest

from pytest_webagent.redaction.prose import without_api_keys


@pytest.mark.parametrize(
    ("error", "key", "shown"),
    [
        ("bad key test for latest_test", "test", "bad key [hidden] for latest_test"),
        ("no route for /?k=a%2Bb%2Fc9911", "a+b/c9911", "no route for /?k=[hidden]"),
        ("org-A1b2c3d4 is over its quota", "", "[hidden] is over its quota"),
    ],
)
def test_a_providers_error_loses_its_keys(error, key, shown):
    assert without_api_keys(error, [key], 100) == shown
