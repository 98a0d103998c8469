"""Runs `fabmark serve` for the tests."""
import re
from contextlib import ExitStack, contextmanager

from harness import command
from processes import Background, wait_for


class Server(Background):
    """`with Server() as server:` gives a listening server; `server.host` is what a client types."""

    def __init__(self, *args, listen="127.0.0.1", port=0, prefix=(), env=None):
        where = f"--listen {listen}" if listen else ""
        super().__init__([*prefix, *command("serve", where, f"--port {port}", *args)], env)
        self.host = self.port = None

    def __enter__(self):
        def listening():
            assert self.process.poll() is None, self.stderr
            return re.search(r"listening on (\S+:(\d+)) ", self.stderr)

        try:
            found = wait_for(listening, "the server to listen")
        except BaseException:
            self.stop()
            raise
        self.host, self.port = found[1], int(found[2])
        return self


@contextmanager
def serving(servers):
    """Waits for several servers that start at the same time, and ends them all."""
    servers = list(servers)
    with ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop)
        yield [server.__enter__() for server in servers]


def server_on(host, *args, **options):
    """A server inside one of a Network's hosts."""
    return Server(*args, listen=host.address, prefix=host.prefix, **options)
