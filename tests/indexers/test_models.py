"""Choosing and fetching models, against a hub on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import open_clip
import pytest

from indexers.encoders import names, prepared, weights
from retrieval import Library, ModelError
from tests.making import protolens


@pytest.fixture
def hub(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            self.send_error(server.status)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status = [], 404
    server.env = {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "PROTOLENS_CACHE": str(tmp_path / "cache"),
        "PROTOLENS_LIBRARY": str(tmp_path / "library"),
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def test_openai_weights_always_get_quick_gelu():
    assert names.full_name("ViT-B-32/openai") == names.full_name("OpenAI")
    assert open_clip.get_model_config(names.full_name("openai").split("/")[0])["quick_gelu"]


def test_the_presets_are_open_clips():
    hubs = [
        open_clip.get_pretrained_cfg(*name.split("/"))["hf_hub"] for name in names.PRESETS.values()
    ]
    assert hubs[:2] == [f"{prepared._DATACOMP_REPOSITORY}/", f"{prepared._OPENAI_REPOSITORY}/"]


def test_a_refusal_falls_back_to_openai_and_says_so(hub, photos):
    hub.status = 403
    error = protolens("index", photos, env=hub.env, status=2).stderr
    assert error.count("using openai") == 1
    assert "DataComp" in hub.requests[0]
    assert "openai" in hub.requests[-1]


def test_an_outage_is_an_error_not_a_refusal(hub, photos):
    hub.status = 501
    assert "Cannot download" in protolens("index", photos, env=hub.env, status=2).stderr
    assert not any("openai" in path for path in hub.requests)


def test_a_new_library_takes_the_model_that_is_here_and_keeps_it(tmp_path, clip, monkeypatch):
    monkeypatch.setattr(weights, "cached", lambda *_: None)
    with Library(tmp_path) as library:
        library.encode_texts("a dog")
        assert library.status().model == clip.name
    with pytest.raises(ModelError, match=r"uses the model .*openai"):
        Library(tmp_path, model="datacomp")


def test_unknown_models_are_named(tmp_path):
    with pytest.raises(ModelError, match="nonsense"):
        Library(tmp_path, model="nonsense")
    with Library(tmp_path, model="ViT-B-32/nonsense") as library:
        with pytest.raises(ModelError, match="laion2b_s34b_b79k"):
            library.encode_texts("a dog")
        assert library.status().model is None


# Loaded into every process of the run, children too: any socket use is refused and recorded.
NO_SOCKETS = """import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        open(os.environ["SOCKET_LOG"], "a").write(f"{event} {arguments}")
        raise OSError("no network")
sys.addaudithook(refuse)
open(os.environ["SOCKET_LOG"], "a").close()
"""


def test_with_weights_cached_nothing_touches_the_network(tmp_path, photos, clip):
    (tmp_path / "sitecustomize.py").write_text(NO_SOCKETS)
    env = {
        "PYTHONPATH": str(tmp_path),
        "SOCKET_LOG": str(tmp_path / "log"),
        "PROTOLENS_CACHE": str(tmp_path / "cache"),
        "PROTOLENS_LIBRARY": str(tmp_path / "library"),
        "CI": "",
    }
    found = protolens("search", "a cat", "--in", photos, "--model", "openai", env=env)
    assert "chelsea" in found.stdout.splitlines()[0]
    assert (tmp_path / "log").read_text() == ""


def test_everyday_commands_import_nothing_heavy(tmp_path, photos, clip):
    script = """import sys
from retrieval import Library
library = Library(sys.argv[1], model="openai", device="cpu")
library.search("a cat", folder=sys.argv[2])
print([m for m in ("torch", "open_clip", "sklearn", "openvino_telemetry") if sys.modules.get(m)])"""
    command = [sys.executable, "-c", script, tmp_path / "library", photos]
    assert subprocess.check_output(command, text=True, env=os.environ).strip() == "[]"
