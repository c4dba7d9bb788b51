"""A minimal OpenID Connect provider on the loopback interface. By default it behaves as ORCID documents."""

import base64
import hashlib
import html
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID = "APP-GOLDBOARD"
CLIENT_SECRET = "client secret"
SUBJECT = "0000-0000-0000-0001"
SIGNING_KEY = jwt.Key.load(rsa.generate_private_key(public_exponent=65537, key_size=2048), "RS256")


class OidcHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.handle_request(urlsplit(self.path).query)

    def do_POST(self):
        self.handle_request(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def handle_request(self, query):
        provider = self.server
        path = urlsplit(self.path).path
        parameters = dict(parse_qsl(query))
        if path in provider.broken_responses:
            self.send_text(*provider.broken_responses[path])
        elif path == "/.well-known/openid-configuration":
            self.send_json(provider.metadata)
        elif path == "/authorize":
            # As at many universities, the sign-in form is on another origin.
            self.send_text(302, "", Location=f"http://localhost:{provider.server_port}/consent?{query}")
        elif path == "/consent":
            allow_url = html.escape(provider.authorize(parameters))
            deny_url = html.escape(provider.build_callback_url(parameters, error="access_denied"))
            page = f'<link rel="icon" href="data:,"><a href="{allow_url}">Authorize</a> <a href="{deny_url}">Deny</a>'
            self.send_text(200, page)
        elif path == "/token" and (tokens := provider.issue_tokens(parameters)):
            self.send_json(tokens)
        elif path == "/userinfo" and self.headers["Authorization"] == f"Bearer {provider.access_token}":
            self.send_json(provider.claims)
        else:
            self.send_text(400, "invalid_request")

    def send_json(self, value):
        self.send_text(200, json.dumps(value), "application/json")

    def send_text(self, status, text, content_type="text/html", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": content_type}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        """Log nothing."""


class OidcProvider(ThreadingHTTPServer):
    """Serves while it is used as a context manager. Tests change its attributes to vary its behaviour."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), OidcHandler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "userinfo_endpoint": f"{self.issuer}/userinfo",
            "jwks_uri": f"{self.issuer}/jwks",
            "scopes_supported": ["openid"],
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
        }
        self.claims = {"sub": SUBJECT, "name": None, "given_name": "Given", "family_name": "Family"}
        self.id_token_overrides = {}
        self.broken_responses = {}
        """A status and a body, by path."""
        self.requests_by_code = {}
        self.access_token = secrets.token_hex()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def server_close(self):
        self.shutdown()
        super().server_close()

    def get_environment(self):
        return {
            "GOLDBOARD_OIDC_ISSUER": self.issuer,
            "GOLDBOARD_OIDC_CLIENT_ID": CLIENT_ID,
            "GOLDBOARD_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "GOLDBOARD_OIDC_NAME": "ORCID",
        }

    def authorize(self, parameters):
        """Return the URL to which the browser goes once the user has agreed to the authorization request."""
        if not set(parameters["scope"].split()) <= set(self.metadata["scopes_supported"]):
            return self.build_callback_url(parameters, error="invalid_scope")
        code = secrets.token_hex()
        self.requests_by_code[code] = parameters
        return self.build_callback_url(parameters, code=code)

    def build_callback_url(self, parameters, **response):
        return f"{parameters['redirect_uri']}?{urlencode(response | {'state': parameters['state']})}"

    def issue_tokens(self, parameters):
        """Return the token response, or None if the code, the client, the redirect URI or the PKCE proof is wrong."""
        request = self.requests_by_code.pop(parameters["code"], None)
        digest = hashlib.sha256(parameters["code_verifier"].encode()).digest()
        is_valid = (
            request is not None
            and (parameters["client_id"], parameters["client_secret"]) == (CLIENT_ID, CLIENT_SECRET)
            and parameters["redirect_uri"] == request["redirect_uri"]
            and base64.urlsafe_b64encode(digest).decode().rstrip("=") == request["code_challenge"]
        )
        if not is_valid:
            return None
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 600, "jti": secrets.token_hex()}
        id_token = jwt.encode(claims | {"sub": self.claims["sub"]} | self.id_token_overrides, SIGNING_KEY, "RS256")
        return {
            "access_token": self.access_token,
            "token_type": "bearer",
            "expires_in": 631138518,
            "id_token": id_token,
        }
