import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.stats import binomtest

import sedadapt
from sedadapt.audio import read_audio
from sedadapt.data.folders import labelled_folder
from sedadapt.errors import InputError, OutputError
from sedadapt.events import Event, Timing
from sedadapt.formats.clips import save_clip
from sedadapt.reviewing.answers import Answer, Question, load_answers
from sedadapt.reviewing.choosing import Queues
from sedadapt.reviewing.feedback import load_feedback
from sedadapt.reviewing.precision import Precision
from sedadapt.runtime.lite import load_lite


def answer_all(round, verdict="yes"):
    while round.question:
        round.answer(verdict)
    return [answer.question for answer in round.new_answers]


def test_each_answer_labels_only_its_own_class_and_stretch(run, site):
    with sedadapt.review_round(run) as round:
        asked = []
        for verdict in ("no", "yes", "unsure"):
            asked.append(round.question)
            round.answer(verdict)
        asked.append(last := round.question)
        round.mark_missed("low", last.clip_start_seconds, last.clip_start_seconds + 0.5)
        round.answer("no", instead=(other := {"low": "high", "high": "low"}[last.label]))
    feedback, classes = load_feedback(run), ["low", "high"]
    assert [answer.verdict for answer in feedback.answers] == ["no", "yes", "unsure", "yes", "no"]
    clips = feedback.clips
    no, yes, missed, swapped = (clips.marks[each.name] for each in clips.recordings)

    def known(marks):
        targets = Timing(100, 1).targets([], marks, classes, 900)
        return {(classes[column], targets[row, column]) for row, column in np.argwhere(~np.isnan(targets))}

    assert known(no) == {(asked[0].label, 0)} and not any(mark.tag for mark in no)
    assert not known(yes) and [mark.label for mark in yes if mark.tag] == [asked[1].label]
    assert known(missed) == {("low", 1)}
    assert known(swapped) == {(last.label, 0)} and [mark.label for mark in swapped if mark.tag] == [other]
    assert sorted(map(len, feedback.groups)) == [1, 1, 2]
    span = slice(*(int(np.rint(16000 * time)) for time in (asked[0].clip_start_seconds, asked[0].clip_end_seconds)))
    np.testing.assert_array_equal(clips.recordings[0].read(16000), read_audio(site / asked[0].recording, 16000)[span])


def test_nothing_is_asked_twice_even_of_renamed_or_copied_audio(run, site, tmp_path):
    with sedadapt.review_round(run) as round:
        for _ in range(3):
            round.answer("unsure")
    moved = shutil.copytree(site, tmp_path / "moved")
    shutil.copy((moved / "a.wav").rename(moved / "c.wav"), moved / "d.wav")
    with sedadapt.review_round(run / "detector.tflite", moved) as round:
        assert len(answer_all(round)) == 8 - 3
    assert len({answer.question.id for answer in load_answers(run)}) == 8


def test_undo_lasts_and_a_line_cut_short_loses_only_itself(run):
    with sedadapt.review_round(run) as round:
        round.answer("yes")
        second = round.question
        round.answer("yes")
        round.undo()
        assert round.question == second and len(load_answers(run)) == 1
        with pytest.raises(OutputError, match="another review"), sedadapt.review_round(run):
            pass
    with (log := run / "review" / "answers.jsonl").open("ab") as file:
        file.write(b'{"question":{"rec')
    with sedadapt.review_round(run) as round:
        round.answer("no")
    assert [answer.verdict for answer in load_answers(run)] == ["yes", "no"]
    log.write_bytes(b"words\n" + log.read_bytes())
    with pytest.raises(InputError, match="line 1"):
        load_answers(run)


def test_a_saved_clip_is_one_question_whether_or_not_it_is_heard_again(run, tmp_path, tones):
    save_clip(tmp_path / "clips", "low", "one", tones(4, (1, 2, "low"), (2.5, 3, "high"), (3.3, 3.8, "low")), 16000)
    save_clip(tmp_path / "clips", "high", "two", tones(3), 16000)
    with sedadapt.review_round(run, tmp_path / "clips") as round:
        asked = sorted(answer_all(round, "no"), key=lambda question: question.label)
        assert [each.wrong for each in round.precision().values()] == [1, 1]
    assert [(each.label, each.recording) for each in asked] == [("high", "high/two.wav"), ("low", "low/one.wav")]
    assert [each.span_in_clip for each in asked] == [(1, 3), pytest.approx((1, 2), abs=0.05)]


def test_audacity_labels_count_once_confirmed_and_outlive_their_folder(run, tmp_path):
    first, second, _ = sedadapt.review(run, out=(folder := tmp_path / "clips"), minutes=12 / 60)
    assert not load_feedback(run).clips.recordings
    with pytest.raises(InputError, match="confirmed"):
        labelled_folder(folder)
    (folder / first.file).with_suffix(".txt").write_text("1.000000\t2.000000\tlow\n")
    (folder / second.file).with_suffix(".txt").write_text("")
    expected = [[Event(1, 2, "low")], []]
    assert list(labelled_folder(folder).labels.values()) == expected
    assert list(load_feedback(run).clips.labels.values()) == expected
    shutil.rmtree(folder)
    clips = load_feedback(run).clips
    assert list(clips.labels.values()) == expected and not clips.marks and clips.recordings[0].duration_seconds == 4
    again = sedadapt.review(run, out=tmp_path / "more", minutes=10)
    assert len(again) == 20 - 2 and not {first.id, second.id} & {clip.id for clip in again}
    with sedadapt.review_round(run) as round:
        assert len(answer_all(round)) == 8 - 2


def test_a_stretch_that_audacity_labels_leave_unchecked_stays_unknown(run, tmp_path):
    (clip,) = sedadapt.review(run, out=(folder := tmp_path / "clips"), minutes=4 / 60)
    (folder / clip.file).with_suffix(".txt").write_text("0\t2\tchecked\n1\t2\tlow\n")
    assert load_feedback(run).clips.marks == {clip.id: (marks := labelled_folder(folder).marks[clip.file])}
    shutil.rmtree(folder)
    assert load_feedback(run).clips.marks == {clip.id: marks}


def test_the_sample_is_unbiased_while_the_other_picks_find_false_alarms(tflite):
    spec = replace(load_lite(tflite).spec, classes=("dog",), thresholds=(0.5,))
    candidates = [
        Question(
            recording="a",
            audio_digest="a",
            label="dog",
            onset_seconds=10.0 * index,
            offset_seconds=10.0 * index + 1,
            clip_start_seconds=0,
            clip_end_seconds=1e4,
            confidence=score,
            detected=score > 0.5,
        )
        for index, score in enumerate(np.linspace(0.25, 1, 300).tolist())
    ]
    samples, picked = [], []
    for seed in range(30):
        queues, answers = Queues(spec, candidates, seed=seed), []
        for _ in range(40):
            question = queues.choose(answers)
            answers.append(Answer(question, "yes" if question.confidence > 0.65 else "no"))
        samples.append(queues.precision(answers)["dog"])
        picked += answers
    assert np.mean([each.estimate for each in samples]) == pytest.approx(0.7, abs=0.05)
    assert np.mean([each.interval[0] <= 0.7 <= each.interval[1] for each in samples]) >= 0.9
    assert {each.verdict for each in picked if each.question.pick == "false alarm"} == {"no"}
    assert all(abs(each.question.confidence - 0.5) < 0.05 for each in picked if each.question.pick == "doubtful")


@pytest.mark.parametrize(("right", "wrong"), [(0, 3), (2, 0), (17, 4)])
def test_the_interval_is_exact_and_doubt_widens_it(right, wrong):
    sure = Precision(detections=99, right=right, wrong=wrong, unsure=0)
    assert sure.interval == pytest.approx(binomtest(right, right + wrong).proportion_ci())
    (low, high), (sure_low, sure_high) = replace(sure, unsure=2).interval, sure.interval
    assert low <= sure_low and sure_high <= high and high - low > sure_high - sure_low


def test_a_run_s_target_is_heard_through_the_run_s_channel_in_any_thread(run, tones, tmp_path):
    left, right = (tones(20, (1, 2, label), (13, 14, label)) for label in ("low", "high"))
    wavfile.write(path := tmp_path / "stereo.wav", 16000, np.stack([left, right], 1))
    (run / "run.json").write_text(json.dumps({"target": str(path), "channel": 2}))
    with sedadapt.review_round(run) as review, ThreadPoolExecutor() as pool:
        pool.submit(review.answer, "yes").result()
        assert review.answers[0].question.label == review.question.label == "high"
        start = round(review.question.clip_start_seconds * 16000)
        np.testing.assert_allclose(review.clip, right[start : start + len(review.clip)], atol=1e-6)


def test_clips_start_with_a_frame(run, monkeypatch):
    monkeypatch.setattr("sedadapt.reviewing.candidates.CONTEXT_SECONDS", 0.31)
    with sedadapt.review_round(run) as round:
        starts = np.array([question.clip_start_seconds for question in answer_all(round)])
    frames = starts / round.spec.timing.seconds(1)
    assert frames.any()
    assert frames == pytest.approx(np.rint(frames))
