"""A throwaway certificate authority, made with openssl."""

import subprocess


class Certificates:
    """PEM files in `folder`: ca, server_cert and server_key (for loopback), client_cert and client_key."""

    def __init__(self, folder):
        self._folder = folder
        self.ca, ca_key = self._make("ca", "-addext", "keyUsage=critical,keyCertSign")
        leaf = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
        self.server_cert, self.server_key = self._make("server", *leaf, *names)
        self.client_cert, self.client_key = self._make("client", *leaf)

    def _make(self, name, *options):
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN=spanbridge test {name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        subprocess.run(
            [*command, "-keyout", key, "-out", certificate, *options], check=True, capture_output=True
        )
        return certificate, key
