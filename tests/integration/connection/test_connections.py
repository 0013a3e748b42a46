"""Each URL form of docs/store.md on a real server, and each kind of server that is refused."""

import socketserver
import subprocess
import threading
from urllib.parse import quote

import pytest

import duebell
from duebell.store.settings import FORMAT
from tests.support.servers import Server, free_port, is_listening, server_program
from tests.support.waiting import eventually

# With every character that means something in a URL. Both spellings contain SECRET.
SECRET = "hunter2"
PASSWORD = f"{SECRET}@:/?#%&+é{SECRET}"
QUOTED = quote(PASSWORD, safe="")


class Sentinel(Server):
    def start(self):
        config = self.folder / "sentinel.conf"
        lines = (f"{name.replace('_', '-')} {value}\n" for name, value in self.settings.items())
        config.write_text("".join(line for line in lines if not line.startswith("save")), "utf-8")
        arguments = [server_program(), config, "--sentinel"]
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(arguments, cwd=self.folder, stdout=log, stderr=log)
        eventually(lambda: is_listening(self.port))


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A server's TLS settings, and the options of a client that it accepts."""
    folder = tmp_path_factory.mktemp("tls")

    def certify(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    certify("ca", "-addext", "keyUsage=critical,keyCertSign")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("client", *signed)
    settings = {
        "tls_cert_file": folder / "server.crt",
        "tls_key_file": folder / "server.key",
        "tls_ca_cert_file": folder / "ca.crt",
    }
    identity = f"ssl_certfile={folder}/client.crt&ssl_keyfile={folder}/client.key"
    return settings, f"ssl_ca_certs={folder}/ca.crt&{identity}"


@pytest.fixture
def url_for(start_server, tls, tmp_path_factory):
    """Start servers that admit only one form of connection, and return its URL."""
    settings, options = tls

    def password():
        return f"redis://:{QUOTED}@127.0.0.1:{start_server(requirepass=PASSWORD).port}/3"

    def acl_user():
        server = start_server(requirepass="other", user=f"ops on >{PASSWORD} ~* &* +@all".split())
        return f"valkey://ops:{QUOTED}@127.0.0.1:{server.port}"

    def over_tls():
        start_server(requirepass=PASSWORD, tls_port=(port := free_port()), **settings)
        return f"rediss://:{QUOTED}@127.0.0.1:{port}/0?{options}"

    def unix_socket():
        path = tmp_path_factory.mktemp("unix") / "s"
        start_server(requirepass=PASSWORD, unixsocket=path)
        eventually(path.exists)
        return f"unix://:{QUOTED}@{path}?db=2"

    def watch(port, **more):
        monitor = f'monitor main 127.0.0.1 {port} 1\nsentinel auth-pass main "{PASSWORD}"'
        return start_server(Sentinel, sentinel=monitor, **more)

    def sentinel():
        watcher = watch(start_server(requirepass=PASSWORD).port, requirepass=f'"s{PASSWORD}"')
        hosts = f"127.0.0.1:{watcher.port}"
        return f"redis+sentinel://:{QUOTED}@{hosts}/main/1?sentinel_password=s{QUOTED}"

    def sentinel_over_tls():
        start_server(requirepass=PASSWORD, tls_port=(primary := free_port()), **settings)
        user = f"watch on >s{SECRET} &* +@all"
        watch(primary, tls_port=(port := free_port()), tls_replication="yes", user=user, **settings)
        login = f"sentinel_username=watch&sentinel_password=s{SECRET}"
        return f"rediss+sentinel://:{QUOTED}@127.0.0.1:{port}/main?{options}&{login}"

    forms = (password, acl_user, over_tls, unix_socket, sentinel, sentinel_over_tls)
    return lambda name: next(form for form in forms if form.__name__ == name)()


@pytest.mark.parametrize(
    "form", ["password", "acl_user", "over_tls", "unix_socket", "sentinel", "sentinel_over_tls"]
)
@pytest.mark.slow
def test_a_run_completes_and_no_password_shows(form, url_for, cli_at, processes_at):
    url = url_for(form)
    worker = processes_at(url).worker("--with-scheduler", "--no-http", "--log-level", "debug")
    worker.await_event("replica_started")
    with duebell.Client(url) as client:
        run = client.run_now(client.create("greet", cron="@yearly").binding.binding_id)
        eventually(lambda: client.get_run(run.id).status == "succeeded")
        eventually(lambda: client.status().replicas)
    shown = [cli_at(url, command).output for command in ("status", "doctor", "export")]

    wrong = url.replace(f":{QUOTED}@", f":{QUOTED}x@")
    refusals = [cli_at(wrong, command, status=1).output for command in ("status", "doctor")]
    assert all("refused the login" in refusal for refusal in refusals)
    assert SECRET not in "".join([*shown, *refusals, worker.log.read_text()])


def test_a_wrong_password_is_logged_without_the_password(url_for, processes_at):
    processes = processes_at(url_for("password").replace("@127", "x@127"))
    for process in [processes.replica(wait=False), processes.worker(wait=False)]:
        assert "refused the login" in process.await_event("store_unavailable")["error"]
        assert SECRET not in process.log.read_text()


def test_a_missing_password_is_named_as_the_cause(start_server, cli_at):
    url = start_server(requirepass=PASSWORD).url
    assert "Check the user and password" in cli_at(url, "status", status=1).stderr


def test_a_wrong_sentinel_password_is_not_shown(url_for, cli_at):
    url = url_for("sentinel").replace("sentinel_password=s", "sentinel_password=x")
    message = cli_at(url, "status", status=1).stderr
    assert "password" in message
    assert SECRET not in message


def test_an_unknown_sentinel_service_is_named(url_for, cli_at):
    message = cli_at(url_for("sentinel").replace("/main/", "/mian/"), "status", status=1).stderr
    assert "'mian'" in message
    assert SECRET not in message


def test_a_certificate_from_an_unknown_authority_is_refused(url_for, cli_at):
    url = url_for("over_tls").partition("?")[0]
    assert "certificate verify failed" in cli_at(url, "status", status=1).stderr


@pytest.mark.parametrize(
    "url",
    [
        "redis://:{secret}#{secret}@127.0.0.1:{port}/0",
        "redis://:{secret}/{secret}@127.0.0.1:{port}/0",
        "redis://:{secret}?{secret}@127.0.0.1:{port}/0",
        "redis://:{secret}@{secret}@127.0.0.1:{port}/0",
        "redis://127.0.0.1:{port}/0?password={secret}@{secret}",
        "redis://127.0.0.1:{port}/0?password={secret}&colour=red",
        "http://:{secret}@127.0.0.1:{port}",
        ":{secret}@127.0.0.1:{port}",
    ],
)
def test_a_mistyped_url_does_not_show_its_password(url, start_server, cli_at):
    url = url.format(secret=SECRET, port=start_server(requirepass="other").port)
    assert SECRET not in cli_at(url, "status", status=1).output


@pytest.fixture
def old_server():
    """A stand-in that answers every command as an old Redis answers HELLO."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while count := self.rfile.readline():
                words = [self.rfile.readline() for _ in range(2 * int(count[1:]))]
                self.wfile.write(listener.hello if words[1] == b"HELLO\r\n" else b"-ERR no\r\n")

    def answering(hello):
        listener.hello = hello
        return f"redis://127.0.0.1:{listener.server_address[1]}"

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        yield answering
        listener.shutdown()


@pytest.mark.parametrize(
    "hello",
    [
        b"*14\r\n$6\r\nserver\r\n$5\r\nredis\r\n$7\r\nversion\r\n$6\r\n6.2.14\r\n$5\r\nproto\r\n"
        b":2\r\n$2\r\nid\r\n:3\r\n$4\r\nmode\r\n$10\r\nstandalone\r\n$4\r\nrole\r\n$6\r\nmaster\r\n"
        b"$7\r\nmodules\r\n*0\r\n",
        b"-ERR unknown command `HELLO`, with args beginning with: `2`, \r\n",
    ],
    ids=["redis 6", "redis 5"],
)
def test_an_old_server_is_refused(hello, old_server, cli_at):
    assert "needs Redis 7.0 or later" in cli_at(old_server(hello), "status", status=1).stderr


def test_a_clusters_node_is_refused_in_a_plain_url(start_server, cli_at, processes_at):
    url = start_server(cluster_enabled="yes", cluster_port=free_port()).url
    processes = processes_at(url)
    assert "is a Cluster" in cli_at(url, "status", status=1).stderr
    for process in [processes.replica(wait=False), processes.worker(wait=False)]:
        assert process.wait(30) == 1
        assert "is a Cluster" in process.log.read_text()
        assert "Traceback" not in process.log.read_text()


def test_a_sentinels_own_port_is_refused(start_server, cli_at):
    message = cli_at(start_server(Sentinel).url, "status", status=1).stderr
    assert "is a Sentinel. Use redis+sentinel://" in message


def test_a_newer_format_stops_running_processes_and_refuses_commands(
    start_server, cli_at, processes_at
):
    server = start_server()
    processes = processes_at(server.url)
    running = [processes.replica(wait=False), processes.worker()]
    eventually(lambda: server.redis.zcard("duebell:members") == 2)
    server.redis.hset("duebell:meta", "format", FORMAT + 1)

    message = f"holds store format {FORMAT + 1}"
    for process in running:
        assert process.wait(30) == 1
        assert message in process.log.read_text()
        assert "Traceback" not in process.log.read_text()
    create = ["schedules", "create", "--agent", "job", "--cron", "@daily", "--force"]
    assert message in cli_at(server.url, *create, status=1).stderr
    assert server.redis.keys("duebell:binding*") == []


def test_a_url_that_asks_for_decoded_replies_works(server):
    with duebell.Client(f"{server.url}?decode_responses=True") as client:
        assert client.status().bindings == 0


def test_a_namespace_cannot_be_the_prefix_of_rq(server):
    with pytest.raises(duebell.InvalidError, match="RQ's own keys"):
        duebell.Client(server.url, namespace="rq")
