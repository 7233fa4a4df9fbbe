"""HTTP's TLS setting, with a certificate made as the manual says."""

import shutil
import ssl
import subprocess

import httpx
import pytest

from benchmarks.harness import SIMULATED, Service
from formwatch.config import load_config
from formwatch.errors import UsageError
from formwatch.server import serve

MAKE_PAIR = (
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=formwatch -addext subjectAltName=IP:127.0.0.1"
    " -keyout key.pem -out certificate.pem"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, need):
    folder = tmp_path_factory.mktemp("tls")
    for arguments in MAKE_PAIR, "pkey -in key.pem -aes256 -passout pass:secret -out locked.pem":
        command = [need(shutil.which("openssl"), "openssl"), *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


def config(key):
    return f'{SIMULATED}[http]\nport = 0\ncertificate = "certificate.pem"\nkey = "{key}"\n'


def test_it_answers_over_tls_alone(folder):
    trusting = ssl.create_default_context(cafile=folder / "certificate.pem")
    with Service(folder, config("key.pem"), verify=trusting) as service:
        assert service.url.startswith("https://")
        assert service.ask("PUT", "machine", {"reel": 7})["reel"] == 7
        with pytest.raises(httpx.TransportError):
            httpx.get(f"http://127.0.0.1:{service.port}/healthz", timeout=60, trust_env=False)
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            httpx.get(f"{service.url}/healthz", timeout=60, trust_env=False)
        assert service.get("machine")["reel"] == 7
    assert "Traceback" not in service.log


@pytest.mark.parametrize("key", ["absent.pem", "certificate.pem", "locked.pem"])
def test_an_unusable_key_gets_one_line(folder, key):
    path = folder / "wrong.toml"
    path.write_text(f'data_dir = "wrong"\n{config(key)}')
    with pytest.raises(UsageError, match=f"^cannot use .*{key} as certificate and key: .+$"):
        serve(load_config(path))
