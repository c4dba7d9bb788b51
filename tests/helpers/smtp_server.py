"""A minimal SMTP server on the loopback interface, which can be down, unresponsive or up."""

import email
import email.policy
import socketserver
import threading

from tests.helpers.site_process import find_free_port


class SmtpHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.connection_count += 1
        self.server.is_responsive.wait()
        self.wfile.write(b"220 localhost\r\n")
        for line in self.rfile:
            command = line[:4].upper()
            if command == b"QUIT":
                self.wfile.write(b"221 Bye\r\n")
                return
            if command == b"DATA":
                self.wfile.write(b"354 Send the message\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(email.message_from_bytes(content, policy=email.policy.default))
            self.wfile.write(b"250 OK\r\n")


class SmtpServer(socketserver.ThreadingTCPServer):
    """Refuses connections until `start` is called, and then responds only while `is_responsive` is set."""

    daemon_threads = True

    def __init__(self):
        self.port = find_free_port()
        super().__init__(("127.0.0.1", self.port), SmtpHandler, bind_and_activate=False)
        self.server_bind()
        self.messages = []
        self.connection_count = 0
        self.is_responsive = threading.Event()
        self.is_started = False

    def start(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.is_started = True

    def handle_error(self, request, client_address):
        """Ignore a client that has timed out and disconnected."""

    def server_close(self):
        self.is_responsive.set()
        if self.is_started:
            self.shutdown()
        super().server_close()
