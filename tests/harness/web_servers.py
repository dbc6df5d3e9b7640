"""Servers on loopback that take a PUT: nginx, SeaweedFS's S3, and one that misbehaves to order."""

import contextlib
import http.server
import json
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile
import threading
import types
import urllib.parse
import urllib.request

from harness.programs import TIMEOUT, wait_until
from harness.prometheus import open_url

TOKEN = "Zq7-kX9v+Wj3/Rt5xQ2w"
USER, PASSWORD = "fleet", "Vb8 q;Kz%4\"Jw7"
S3_ACCESS_KEY, S3_SECRET_KEY, S3_BUCKET = "AKQ7ZX9VWJ3", "p9Xw/Kq2+Zr7Vt4Jm8Qy", "traces"

NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    client_max_body_size 0;
    root objects;
    dav_methods PUT;
    create_full_put_path on;
    ssl_certificate_key server.key;
    ssl_client_certificate ca.pem;
    server {{
        listen 127.0.0.1:{plain};
        listen 127.0.0.1:{tls} ssl;
        listen 127.0.0.1:{http2} ssl http2;
        ssl_certificate server.pem;
        ssl_verify_client optional;
        location /token/ {{ if ($http_authorization != "Bearer {token}") {{ return 401; }} }}
        location /password/ {{ auth_basic judder; auth_basic_user_file users; }}
        location /certificate/ {{ if ($ssl_client_verify != SUCCESS) {{ return 403; }} }}
        location /small/ {{ client_max_body_size 20k; }}
    }}
    server {{ listen 127.0.0.1:{other_name} ssl; ssl_certificate other_name.pem; }}
    server {{ listen 127.0.0.1:{expired} ssl; ssl_certificate expired.pem; }}
}}
"""


def make_certificates(directory):
    def make(name, key, *options):
        new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout"]
        subprocess.run(["openssl", "req", "-subj", f"/CN={name}", "-out", f"{name}.pem",
                        *(["-new", "-key"] if (directory / key).exists() else new_key), key,
                        *options], cwd=directory, check=True, capture_output=True)

    signer = ["-CA", "ca.pem", "-CAkey", "ca.key"]
    loopback = ["-addext", "subjectAltName=IP:127.0.0.1"]
    make("ca", "ca.key", "-x509")
    make("client", "client.key", *signer)
    make("server", "server.key", *signer, *loopback)
    make("other_name", "server.key", *signer, "-addext", "subjectAltName=DNS:other.invalid")
    make("request", "server.key", *loopback)
    subprocess.run(["openssl", "x509", "-req", "-in", "request.pem", "-days", "-1", *signer,
                    "-copy_extensions", "copy", "-out", "expired.pem"],
                   cwd=directory, check=True, capture_output=True)


@contextlib.contextmanager
def running(command, directory, **options):
    with (directory / "log").open("w") as log, subprocess.Popen(
            command, cwd=directory, stdout=log, stderr=log, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def await_server(process, directory, is_ready):
    wait_until(lambda: process.poll() is not None or is_ready(), "the server to start")
    assert process.returncode is None, (directory / "log").read_text()


@contextlib.contextmanager
def nginx():
    """Has `ports` by name, its certificates in `directory`, and what it is sent in `objects`."""
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nginx is missing: run ./bootstrap check"
    with contextlib.ExitStack() as stack:
        directory = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="judder-")))
        make_certificates(directory)
        (directory / "objects").mkdir()
        (directory / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        ports = dict(zip(["plain", "tls", "http2", "other_name", "expired"], free_ports(5)))
        (directory / "nginx.conf").write_text(NGINX_CONFIG.format(token=TOKEN, **ports))
        process = stack.enter_context(running(
            [program, "-p", directory, "-c", "nginx.conf", "-e", "stderr"], directory))
        await_server(process, directory, (directory / "nginx.pid").exists)
        yield types.SimpleNamespace(ports=ports, directory=directory, objects=directory / "objects")


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


@contextlib.contextmanager
def s3_server():
    """Has the bucket's `url`, and `get(key)`, which reads behind S3's back and may give None."""
    def filer(path, **options):
        url = f"http://127.0.0.1:{ports['filer.port']}/buckets/{path}"
        with contextlib.suppress(OSError), open_url(urllib.request.Request(url, **options),
                                                    timeout=TIMEOUT) as reply:
            return reply.read()

    def is_ready():
        with socket.socket() as probe:
            return (filer(f"{S3_BUCKET}/ready", data=b"yes", method="PUT") and
                    probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0)

    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names))))
    with tempfile.TemporaryDirectory(prefix="judder-") as name, contextlib.ExitStack() as stack:
        directory = pathlib.Path(name)
        # No option moves these.
        for part in parts:
            left = pathlib.Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock")
            stack.callback(left.unlink, missing_ok=True)
        (directory / "s3.json").write_text(json.dumps({"identities": [{
            "name": "device", "actions": [f"Write:{S3_BUCKET}"],
            "credentials": [{"accessKey": S3_ACCESS_KEY, "secretKey": S3_SECRET_KEY}]}]}))
        command = ["weed", "server", f"-dir={directory}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
                   "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
                   "-volume.max=20", "-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json",
                   "-s3.port.iceberg=0", f"-s3.localSocket={directory}/s3.sock",
                   f"-filer.localSocket={directory}/filer.sock",
                   *(f"-{name}={port}" for name, port in ports.items())]
        with running(command, directory, env={"HOME": name, "PATH": os.environ["PATH"]}) as process:
            await_server(process, directory, is_ready)
            yield types.SimpleNamespace(
                url=f"http://127.0.0.1:{ports['s3.port']}/{S3_BUCKET}",
                get=lambda key: filer(f"{S3_BUCKET}/{urllib.parse.quote(key)}"))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        self.server.requests.append(self)
        with contextlib.suppress(OSError):
            self.server.behave(self)

    do_POST = do_PUT

    def take_body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, *args, **headers):
        self.take_body()
        self.reply(*args, **headers)

    def store(self):
        self.server.stored.append((self.path, self.take_body()))
        self.reply(201)

    def stall(self):
        """Until the client leaves."""
        self.rfile.read()
        self.close_connection = True

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def scripted_server(tls=None):
    """Set `behave` to a function of a Handler. Has `url`, `requests` and `stored`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.behave, server.requests, server.stored = Handler.store, [], []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
