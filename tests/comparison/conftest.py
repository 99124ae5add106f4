import jax
import pytest


@pytest.fixture(autouse=True, scope="module")
def quick_compilation():
    """These networks are tiny, so optimising them takes far longer than running them."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
