import hashlib
import json
import time

import pytest

from foldwise.datasets.download import fetch, fill_cache
from foldwise.datasets.prepared import load_data
from foldwise.datasets.spec import Source
from foldwise.errors import FoldwiseError
from foldwise.study.schema import DatasetEntry
from foldwise.study.sources import own_datasets

BODY = b"x,c\n1,a\n2,b\n"
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def source(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOLDWISE_DOWNLOAD_TIMEOUT", "0.5")
    monkeypatch.setattr("foldwise.datasets.download.PAUSE_SECONDS", 0)
    return Source(file_name="d.csv", sha256=SHA256, url=f"{server.url}/d.csv")


def cut_short(handler):
    handler.send_response(200)
    handler.send_header("Content-Length", "999")
    handler.end_headers()
    handler.wfile.write(BODY)


def stall(_handler):
    time.sleep(1)


def test_retries_and_then_needs_no_network(source, server):
    server.answers["/d.csv"] = [503, cut_short, BODY]
    assert fetch(source).read_bytes() == fetch(source).read_bytes() == BODY
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        (b"other", "has the checksum", 1),
        (404, "404", 1),
        (cut_short, "could not download", 3),
        (stall, "timed out", 3),
    ],
)
def test_a_bad_download_never_enters_the_cache(answer, message, requests, source, server):
    server.answers["/d.csv"] = [answer]
    with pytest.raises(FoldwiseError, match=message):
        fetch(source)
    assert not list(source.local_path.parent.iterdir()) and len(server.requests) == requests


def test_a_damaged_cache_entry_is_fetched_again(source, server):
    server.answers["/d.csv"] = [BODY]
    fetch(source).write_bytes(b"x")
    assert fetch(source).read_bytes() == BODY


def test_a_folder_fills_the_cache(source, server, tmp_path):
    (tmp_path / "stick").mkdir()
    (tmp_path / "stick/any name").write_bytes(BODY)
    fill_cache(tmp_path / "stick", {SHA256})
    assert fetch(source).read_bytes() == BODY and not server.requests


def test_a_url_without_a_checksum_is_pinned_on_first_use(source, server):
    server.answers["/d.csv"] = [BODY, BODY + b"3,a\n"]
    (first,) = own_datasets("d", DatasetEntry(url=source.url))
    first.source.local_path.unlink()
    (second,) = own_datasets("d", DatasetEntry(url=source.url))
    assert second.source.sha256 == SHA256
    with pytest.raises(FoldwiseError, match="has the checksum"):
        fetch(second.source)


def test_openml_gives_its_target_and_ignored_columns(source, server, monkeypatch):
    arff = b"@relation r\n@attribute c {a,b}\n@attribute key real\n@attribute x real\n@data\na,7,1\nb,9,2\n"
    about = {"url": f"{server.url}/f.arff", "md5_checksum": hashlib.md5(arff).hexdigest(), "name": "toy"}
    about |= {"default_target_attribute": "c", "row_id_attribute": "key"}
    server.answers = {
        "/api/v1/json/data/37": [json.dumps({"data_set_description": about}).encode()],
        "/f.arff": [b"no", arff],
    }
    monkeypatch.setenv("FOLDWISE_OPENML_SERVER", server.url)
    with pytest.raises(FoldwiseError, match="checksum that OpenML declares"):
        own_datasets("d", DatasetEntry(openml=37))
    data = load_data(own_datasets("d", DatasetEntry(openml=37))[0])
    assert list(data.X) == ["x"] and data.y.tolist() == ["a", "b"]
