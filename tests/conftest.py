"""Lets the modules that tests share explain a failed assertion as tests do."""

import pytest

pytest.register_assert_rewrite("disruptions", "flows", "pipelines", "situations")
