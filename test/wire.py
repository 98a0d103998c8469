"""The control connection's frames, for tests that stand in for one end or sit between the two."""
import hmac
import struct

CHALLENGE, PROOF, REFUSAL, INTRODUCTION, BYE = range(0x666D0001, 0x666D0006)


def send(connection, kind, payload=b""):
    connection.sendall(struct.pack("!II", len(payload), kind) + payload)


def _exactly(connection, count):
    data = b""
    while len(data) < count:
        if not (more := connection.recv(count - len(data))):
            raise ConnectionError("closed")
        data += more
    return data


def receive(connection):
    length, kind = struct.unpack("!II", _exactly(connection, 8))
    return kind, _exactly(connection, length)


def sign(key, role, challenge, nonce):
    return hmac.digest(key.strip(), role + challenge + nonce, "sha256")
