import pytest

from tests.support.checkouts import User


@pytest.fixture
def user(folder):
    return User(folder)
