"""judder-uplink's HTTP client: TLS, credentials, S3's signatures, and servers that misbehave."""

import base64
import functools
import hashlib
import hmac
import json
import re
import shutil
import time
import urllib.parse

import pytest

from harness import web_servers
from harness.uplink import needs_uplink
from harness.uploading import Device
from harness.web_servers import PASSWORD, S3_ACCESS_KEY, S3_SECRET_KEY, TOKEN, USER, Handler

pytestmark = needs_uplink


@pytest.fixture
def device(sandbox):
    """It has one snapshot to send."""
    device = Device(sandbox)
    device.path = device.incident()
    yield device
    device.stop()


@pytest.fixture(scope="module")
def nginx():
    with web_servers.nginx() as server:
        yield server


@pytest.fixture
def server():
    with web_servers.scripted_server() as server:
        yield server


def start_tls(device, nginx, path="", port="tls", **keys):
    device.start(f"https://127.0.0.1:{nginx.ports[port]}/{path}",
                 **{"ca_file": nginx.directory / "ca.pem", **keys})


def assert_arrives(device, nginx, path=""):
    assert not device.await_sent(1)["failing"]
    folder = nginx.objects / path / device.instance
    assert (folder / device.path.name).read_bytes() == device.path.read_bytes()
    assert json.loads((folder / f"{device.path.name}.json").read_text())["trace"] == "uploaded"


def assert_hidden(device, *secrets):
    shown = device.all_that_shows()
    assert not [secret for secret in secrets for start in range(len(secret) - 5)
                if secret[start:start + 6] in shown]


@pytest.mark.parametrize("port", ["tls", "http2"])
def test_a_large_snapshot_arrives_over_tls(device, nginx, port):
    with device.path.open("ab") as file:
        file.write(bytes(range(251)) * 10000)
    start_tls(device, nginx, port=port)
    assert_arrives(device, nginx)


def test_a_bad_certificate_gets_nothing(device, nginx):
    for keys, error in [({"ca_file": None}, "certificate problem"),
                        ({"port": "expired"}, "expired"),
                        ({"port": "other_name"}, "matches target host name"),
                        ({"port": "plain"}, "wrong version number"),
                        ({"ca_file": device.config_path}, "as PEM")]:
        start_tls(device, nginx, **keys)
        assert error in device.await_error()
    assert not (nginx.objects / device.instance).exists()


def test_a_token_is_a_credential_and_can_rotate(device, nginx):
    start_tls(device, nginx, "token", token_file="token",
              env={"CREDENTIALS_DIRECTORY": str(device.sandbox.directory)})
    assert "add a LoadCredential=" in device.await_error()
    for text, error in [(f"{TOKEN}\nX-Smuggled: yes", "one line"), (TOKEN + "-old", "HTTP 401")]:
        device.secret("token", text)
        device.await_status(lambda queue: error in queue["last_failure"])
    device.secret("token", TOKEN + "\r")
    assert_arrives(device, nginx, "token")
    assert_hidden(device, TOKEN)


def test_a_password(device, nginx):
    start_tls(device, nginx, "password", username=USER,
              password_file=device.secret("password", "wrong"))
    assert "HTTP 401" in device.await_error()
    device.secret("password", PASSWORD)
    assert_arrives(device, nginx, "password")
    assert_hidden(device, PASSWORD)


def test_a_client_certificate(device, nginx):
    start_tls(device, nginx, "certificate")
    assert "HTTP 403" in device.await_error()
    start_tls(device, nginx, "certificate", certificate_file=nginx.directory / "client.pem",
              key_file=nginx.directory / "client.key")
    assert_arrives(device, nginx, "certificate")


def test_a_refusal_for_good_blocks_nothing_and_is_not_asked_for_again(device, nginx):
    large = device.incident(9, size=30000)
    start_tls(device, nginx, "small")
    assert_arrives(device, nginx, "small")
    queue = device.await_status(refused=1, errors=1)
    assert large.name in queue["last_failure"] and "HTTP 413" in queue["last_failure"]
    summary = nginx.objects / "small" / device.instance / f"{large.name}.json"
    assert json.loads(summary.read_text())["trace"] == "refused"
    device.stop()
    device.incident()
    start_tls(device, nginx, "small")
    assert device.await_sent(1)["errors"] == 0


def test_a_name_cannot_leave_its_folder(device, nginx):
    for instance, folder in [("..", "__"), ("../a b?#%\N{SNOWMAN}", ".._a b?#%\N{SNOWMAN}")]:
        device.instance = instance
        start_tls(device, nginx, "names")
        device.instance = folder
        assert_arrives(device, nginx, "names")
        device.stop()
        device.path = device.incident()


def test_a_redirect_is_not_followed(device, server):
    with web_servers.scripted_server() as elsewhere:
        server.behave = lambda request: request.refuse(307, Location=f"{elsewhere.url}/x?signed")
        device.start(server.url, token_file=device.secret("token", TOKEN))
        assert f"HTTP 307: moved to {elsewhere.url}/x; redirects" in device.await_error()
        assert elsewhere.requests == []


def test_a_secret_that_the_server_repeats_is_not_shown(device, server):
    def authorization(request):
        return request.headers["Authorization"]

    token = {"token_file": device.secret("token", TOKEN)}
    password = {"username": USER, "password_file": device.secret("password", PASSWORD)}
    basic = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    for query, keys, echo in [("", token, lambda request: "." * 185 + authorization(request)),
                              ("", token, lambda _: urllib.parse.quote(TOKEN, safe="")),
                              ("", password, authorization),
                              ("", password, lambda _: json.dumps(PASSWORD)),
                              (f"?sig={TOKEN}", {}, lambda request: request.path)]:
        server.behave = lambda request: request.refuse(401, echo(request).encode())
        device.start(server.url + query, **keys)
        assert "may repeat a secret" in device.await_error()
        assert_hidden(device, TOKEN, PASSWORD, basic)


def endless_reply(request):
    request.refuse(500, b"no\x1b[2J\n\xff", Content_Length=1 << 40)
    while True:
        request.wfile.write(b" " * 4096)


def endless_headers(request):
    request.take_body()
    request.wfile.write(b"HTTP/1.1 100 Continue\r\n")
    while True:
        request.wfile.write(b"X: " + b"y" * 1000 + b"\r\n")


def hang_up(request):
    request.take_body()
    request.close_connection = True


def test_a_server_that_misbehaves_is_left_and_tried_again(device, server):
    for behaviour, timeout, error in [(Handler.stall, "100ms", "for 100 ms"),
                                      (endless_reply, None, "HTTP 500: no?[2J ?"),
                                      (endless_headers, None, "larger than 64 KiB"),
                                      (hang_up, None, "Empty reply")]:
        server.behave = behaviour
        device.start(server.url, timeout=timeout)
        assert error in device.await_error()
    server.behave = Handler.store
    device.start(server.url)
    device.await_sent(1)


def test_a_kept_connection_that_has_died_is_no_error(device, server):
    server.behave = lambda request: (request.store(), setattr(request, "close_connection", True))
    device.start(server.url)
    assert device.await_sent(1)["last_failure"] is None
    assert json.loads(server.stored[1][1])["file"] == device.path.name


def test_retry_after_is_obeyed(device, server):
    def behave(request):
        times.append(time.monotonic())
        request.refuse(429, Retry_After=1) if len(times) == 1 else request.store()

    times, server.behave = [], behave
    device.start(server.url)
    device.await_sent(1)
    assert times[1] - times[0] >= 1


def s3_keys(device, secret_key=S3_SECRET_KEY):
    return {"s3_region": "eu-west-3", "s3_access_key_file": device.secret("id", S3_ACCESS_KEY),
            "s3_secret_key_file": device.secret("key", secret_key)}


def test_the_signature_is_the_one_that_s3_defines(device, server):
    def digest(key, text):
        return hmac.digest(key, text.encode(), "sha256")

    device.instance = "car 7+\N{SNOWMAN}~*"
    device.start(f"{server.url}/bucket", header="x-amz-storage-class: STANDARD_IA",
                 s3_session_token_file=device.secret("session", TOKEN), **s3_keys(device))
    device.await_sent(1)
    for request in server.requests:
        headers = request.headers
        scope, signed, signature = re.fullmatch(
            f"AWS4-HMAC-SHA256 Credential={S3_ACCESS_KEY}/(.*/eu-west-3/s3/aws4_request), "
            "SignedHeaders=(.*), Signature=(.*)", headers["Authorization"]).groups()
        required = {name.lower() for name in headers if name.lower().startswith("x-amz-")}
        assert {"host", "x-amz-security-token", *required} <= set(signed.split(";"))
        canonical = "\n".join([
            "PUT", urllib.parse.quote(urllib.parse.unquote(request.path)), "",
            *(f"{name}:{headers[name]}" for name in sorted(signed.split(";"))), "", signed,
            headers["x-amz-content-sha256"]])
        key = functools.reduce(digest, scope.split("/"), f"AWS4{S3_SECRET_KEY}".encode())
        assert signature == digest(key, "\n".join([
            "AWS4-HMAC-SHA256", headers["x-amz-date"], scope,
            hashlib.sha256(canonical.encode()).hexdigest()])).hex()


@pytest.mark.skipif(not shutil.which("weed"), reason="needs weed in PATH: Debian has no S3 server, "
                                                     "and conda-forge has it as seaweedfs")
def test_a_real_s3_server_takes_the_right_key_only(device):
    device.instance = "car 7+\N{SNOWMAN}=&?#%41~*(!)'@:,;$"
    with device.path.open("ab") as file:
        file.write(bytes(range(251)) * 10000)
    with web_servers.s3_server() as s3:
        key = f"fleet/{device.instance}/{device.path.name}"
        device.start(f"{s3.url}/fleet", **s3_keys(device, S3_SECRET_KEY[::-1]))
        assert "HTTP 403: SignatureDoesNotMatch" in device.await_error()
        assert s3.get(key) is None
        s3_keys(device)
        device.await_sent(1)
        assert s3.get(key) == device.path.read_bytes()
        assert json.loads(s3.get(f"{key}.json"))["instance"] == device.instance
        assert_hidden(device, S3_SECRET_KEY, S3_ACCESS_KEY)
