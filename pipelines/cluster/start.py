"""Starting a private Ray, or joining the user's."""

import logging
import os
import secrets
import site
import warnings
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import ray
from huggingface_hub.constants import HF_HOME
from platformdirs import user_cache_path
from ray._private import ray_constants

import pipelines
from pipelines.errors import PinstripeError

# Only locations and counts pass through the object store, which by default claims 30% of memory.
OBJECT_STORE_BYTES = 500_000_000
_MODEL_CACHE = os.path.abspath(HF_HOME)
# Where object stores' clients look in the user's real home.
_CREDENTIALS = {
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "AWS_CONFIG_FILE": ".aws/config",
    "AZURE_CONFIG_DIR": ".azure",
}


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _token() -> dict[str, str]:
    """The user's own token, made as Ray would but without its notice. A process keeps the first one it reads."""
    if "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ:
        return {}
    file = Path.home() / ".ray" / "auth_token"
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with suppress(FileExistsError), open(file, "x", opener=partial(os.open, mode=0o600)) as new:
        new.write(secrets.token_hex(32))
    return {"RAY_AUTH_TOKEN_PATH": str(file)}


def private_environment() -> dict[str, str]:
    """Keeps Ray on loopback and stops it from reporting usage or asking a cloud's metadata service."""
    home = user_cache_path("pinstripe") / "ray-home"
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Ray asks which cloud it is on, even with usage statistics off, unless this file is in HOME.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return _token() | {
        "HOME": str(home),
        "HF_HOME": _MODEL_CACHE,
        "TORCH_HOME": os.path.abspath(os.environ.get("TORCH_HOME") or user_cache_path() / "torch"),
        **{name: os.environ.get(name) or str(Path.home() / path) for name, path in _CREDENTIALS.items()},
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # `ray start` reports that reporting is off. This is no address, so it cannot.
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
    }


@contextmanager
def connected(address: str | None, verbose: bool) -> Iterator[bool]:
    """Yields whether this Ray is a private one. One that the caller has already started is used and left running."""
    if ray.is_initialized():
        yield False
        return
    options: dict[str, Any] = {"log_to_driver": verbose, "logging_level": logging.INFO if verbose else logging.ERROR}
    multi_node = ray_constants.ENABLE_RAY_CLUSTER
    try:
        # Workers import from the folder that Ray was joined in, where the user may have a `pipelines` of their own.
        with warnings.catch_warnings(action=None if verbose else "ignore"), chdir(Path(pipelines.__file__).parents[1]):
            if address:
                _join(address, options)
            else:
                # Ray read its variable on import, and the caller may have imported it first.
                ray_constants.ENABLE_RAY_CLUSTER = False
                with _environment(private_environment()):
                    ray.init("local", include_dashboard=False, object_store_memory=OBJECT_STORE_BYTES, **options)
        yield not address
    finally:
        ray.shutdown()
        ray_constants.ENABLE_RAY_CLUSTER = multi_node


def _join(address: str, options: Mapping[str, Any]) -> None:
    try:
        ray.init(address, **options)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise PinstripeError(f"cannot join Ray at {address}: {str(error).partition(chr(10))[0]}") from error
