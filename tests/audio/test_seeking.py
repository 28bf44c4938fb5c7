import numpy as np
import soundfile

from sedadapt.audio import stream_audio


def test_a_flac_is_read_from_any_time_though_ffmpeg_fails_to_seek_near_its_end(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", np.random.default_rng(0).normal(0, 0.1, 30000), 2000)
    whole = np.concatenate(list(stream_audio(path, 2000)))
    for start in range(15):
        rest = np.concatenate(list(stream_audio(path, 2000, start_seconds=start)))
        np.testing.assert_array_equal(rest, whole[2000 * start :])
