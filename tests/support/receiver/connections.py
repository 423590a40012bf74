"""A loopback listener with a thread a connection, which can cut any of its connections."""

import contextlib
import socket
import struct
import threading

from support.loopback import HOST


def abort(connection):
    """Makes closing send a reset, and wakes the thread that reads, which then closes."""
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        # The plain socket's method: an SSLSocket's own drops its TLS state under the reader.
        socket.socket.shutdown(connection, socket.SHUT_RD)


class Listener:
    def __init__(self, port, serve, tls=None):
        self._socket = socket.create_server((HOST, port), backlog=256)
        self.port = self._socket.getsockname()[1]
        self._serve, self._tls = serve, tls
        self._open = set()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def _accept(self):
        while True:
            try:
                connection, address = self._socket.accept()
            except OSError:
                return
            with contextlib.suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._tls:
                    connection = self._tls.wrap_socket(
                        connection, server_side=True, do_handshake_on_connect=False
                    )
                self._open.add(connection)
                threading.Thread(target=self._run, args=(connection, address), daemon=True).start()

    def _run(self, connection, address):
        # Clients that vanish or fail the handshake are part of the tests.
        with connection, contextlib.suppress(OSError):
            self._serve(connection, address)
        self._open.discard(connection)

    def close(self):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self._socket.close()
        for connection in list(self._open):
            abort(connection)
