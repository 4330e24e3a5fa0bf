"""The result cache."""

from frpcurate.storage.cache import ResultCache, compute_cache_key


def test_a_result_is_found_only_under_the_same_inputs_and_libraries(tmp_path):
    cache = ResultCache(tmp_path / "cache")
    cache.store(compute_cache_key(["ridge", 0]), {"score": 0.25})
    assert cache.load(compute_cache_key(["ridge", 0])) == {"score": 0.25}
    assert cache.load(compute_cache_key(["ridge", 1])) is None
    assert cache.load(compute_cache_key(["ridge", 0], ["frpcurate", "numpy"])) is None
    cache.clear()
    assert not cache.directory.exists()


def test_a_truncated_result_is_a_cache_miss(tmp_path):
    cache = ResultCache(tmp_path)
    cache.store("key", {"score": 0.25})
    (path,) = tmp_path.iterdir()
    path.write_text(path.read_text()[:20])
    assert cache.load("key") is None
