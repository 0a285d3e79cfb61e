"""A made-up ChatGPT login, and a loopback token endpoint whose refresh tokens work once."""

import base64
import json
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ACCOUNT = {"chatgpt_account_id": "account", "chatgpt_user_id": "user", "chatgpt_plan_type": "pro"}


def web_token(seconds):
    claims = {"exp": int(time.time() + seconds), "https://api.openai.com/auth": ACCOUNT}
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "signature")
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


class TokenEndpoint(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.presented = []
        self.file = world.scratch.codex_home / "auth.json"
        url = f"http://127.0.0.1:{self.server_port}"
        # Whatever Codex would send elsewhere comes here too, and is refused.
        world.env |= {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{url}/token", "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        world.configure_codex(f'chatgpt_base_url = "{url}"', "requires_openai_auth = true\n")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()

    def log_in(self, seconds_left):
        token = web_token(seconds_left)
        tokens = {"id_token": token, "access_token": token, "refresh_token": "first", "account_id": "account"}
        self.file.write_text(json.dumps({"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}))
        return token


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        if not self.path.endswith("/accounts/check"):
            return self.answer(404, {})
        here = f"https://127.0.0.1:{self.server.server_port}"
        account = {"id": "account", "workspace_backend_origin": here, "account_routing_override": "NO_CONSTRAINT"}
        return self.answer(200, {"accounts": [account]})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/token":
            return self.answer(404, {})
        token = json.loads(body)["refresh_token"]
        reused = token in self.server.presented
        self.server.presented.append(token)
        if reused:
            return self.answer(401, {"error": {"code": "refresh_token_reused"}})
        time.sleep(0.5)  # as slow as a real one, which is when the others get in
        fresh = web_token(10 * 24 * 3600)
        return self.answer(200, {"id_token": fresh, "access_token": fresh, "refresh_token": f"after {token}"})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
