"""Anchors, box coding, matching and suppression; and the likelihood of a Hawkes process."""

import numpy as np

from operators import Bad, Known, Row, Sample, constant, indices, positive, real

VARIANCES = (0.125, 0.125, 0.25, 0.25)


def boxes(*shape, seed=0):
    centres = real(*shape, 2, low=0.3, high=0.7, seed=seed)
    return corners(np.concatenate([centres, positive(*shape, 2, seed=seed + 1) / 4], -1))


def corners(b):
    return np.concatenate([b[..., :2] - b[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2], -1)


def centred(b):
    return np.concatenate([(b[..., :2] + b[..., 2:]) / 2, b[..., 2:] - b[..., :2]], -1)


def iou(a, b, format="corner"):
    a, b = (corners(x) if format == "center" else x for x in (a, b))
    a = a.reshape(*a.shape[:-1], *[1] * (b.ndim - 1), 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    areas = centred(a)[..., 2:].prod(-1) + centred(b)[..., 2:].prod(-1)
    return shared.prod(-1) / (areas - shared.prod(-1))


def offsets(anchors, targets):
    a, t = centred(anchors), centred(targets)
    return np.concatenate([(t[..., :2] - a[..., :2]) / a[..., 2:], np.log(t / a)[..., 2:]], -1)


def moved(anchors, by):
    a = centred(anchors)
    centres, sizes = a[..., :2] + by[..., :2] * a[..., 2:], a[..., 2:] * np.exp(by[..., 2:])
    return corners(np.concatenate([centres, sizes], -1))


def survivors(order, overlaps, limit):
    kept = []
    for i in order:
        if all(overlaps[i, j] <= limit for j in kept):
            kept.append(i)
    return kept


def box_nms(data, overlap_thresh, valid_thresh=0, topk=-1, force_suppress=False, **columns):
    result = np.full_like(data, -1)
    for rows, out in zip(data, result, strict=True):
        valid = (rows[:, 1] > valid_thresh) & (rows[:, 0] != columns.get("background_id", -1))
        order = [i for i in np.argsort(-rows[:, 1]) if valid[i]][: topk if topk > 0 else None]
        rivals = force_suppress or rows[:, :1].round() == rows[:, 0].round()
        kept = survivors(order, iou(rows[:, 2:], rows[:, 2:]) * rivals, overlap_thresh)
        out[: len(kept)] = rows[kept]
    return result


def greedy_pairs(scores, threshold):
    scores = scores.copy()
    while scores.size and scores.max() > threshold:
        i, j = np.unravel_index(scores.argmax(), scores.shape)
        yield i, j
        scores[i], scores[:, j] = -np.inf, -np.inf


def matching(scores, threshold, is_ascend=False, topk=-1):
    rows, columns, sign = -np.ones(len(scores)), -np.ones(scores.shape[1]), -1 if is_ascend else 1
    for i, j in list(greedy_pairs(sign * scores, sign * threshold))[: topk if topk > 0 else None]:
        rows[i], columns[j] = j, i
    return rows, columns


def encode(samples, matches, anchors, refs, means, stds):
    targets = np.take_along_axis(refs, matches.astype(int)[..., None], 1)
    mask = (samples[..., None] > 0.5) * np.ones(4)
    return mask * (offsets(anchors, targets) - means) / stds, mask


def decode(data, anchors, std0, std1, std2, std3, clip, format):
    by = data * [std0, std1, std2, std3]
    by[..., 2:] = by[..., 2:].clip(None, clip if clip > 0 else np.inf)
    return moved(corners(anchors) if format == "center" else anchors, by)


def priors(data, sizes, ratios, clip, steps=None, offsets=(0.5, 0.5)):
    height, width = data.shape[2:]
    down, across = steps or (1 / height, 1 / width)
    shapes = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    found = [
        [
            (x + offsets[1]) * across,
            (y + offsets[0]) * down,
            s * r**0.5 * height / width,
            s / r**0.5,
        ]
        for y, x in np.ndindex(height, width)
        for s, r in shapes
    ]
    return corners(np.array([found])).clip(*((0, 1) if clip else (-np.inf, np.inf)))


def targets(anchors, labels, predictions, overlap_threshold, variances, **mining):
    anchors, shape = anchors[0], (len(labels), anchors.shape[1])
    where, mask, classes = np.zeros((*shape, 4)), np.zeros((*shape, 4)), np.zeros(shape)
    for n, objects in enumerate(labels):
        objects = objects[objects[:, 0] >= 0]
        overlaps = iou(anchors, objects[:, 1:])
        pairs = {i: row.argmax() for i, row in enumerate(overlaps) if row.max() > overlap_threshold}
        for i, j in (pairs | dict(greedy_pairs(overlaps, 1e-6))).items():
            where[n, i] = offsets(anchors[i], objects[j, 1:]) / variances
            mask[n, i], classes[n, i] = 1, objects[j, 0] + 1
        if mining:
            background = np.exp(predictions[n, 0]) / np.exp(predictions[n]).sum(0)
            free = classes[n] == 0
            far = overlaps.max(1) < mining["negative_mining_thresh"]
            hardest = [i for i in np.argsort(background) if free[i] and far[i]]
            count = int((~free).sum() * mining["negative_mining_ratio"])
            classes[n, free] = mining["ignore_label"]
            classes[n, hardest[: max(count, mining["minimum_negative_samples"])]] = 0
    return where.reshape(len(labels), -1), mask.reshape(len(labels), -1), classes


def detections_hold(results, scores, by, anchors, threshold, nms_threshold, variances, **options):
    for got, score, move in zip(results[0], scores, by, strict=True):
        found = moved(anchors[0], move.reshape(-1, 4) * variances).clip(0, 1)
        classes, best = score[1:].argmax(0), score[1:].max(0)
        order = [i for i in np.argsort(-best) if best[i] >= threshold][: options["nms_topk"]]
        rivals = options["force_suppress"] or classes[:, None] == classes
        kept = survivors(order, iou(found, found) * rivals, nms_threshold)
        wanted, got = np.column_stack([classes, best, found])[kept], got[got[:, 0] >= 0]
        if got.shape != wanted.shape or not np.allclose(got, wanted, atol=1e-5):
            return False
    return True


def proposals(scores, by, info, scales, feature_stride, threshold, **options):
    """For square anchors. Boxes hold their last pixel, so each is one longer than it looks."""
    rois, kept_scores, last = [], [], np.array([0, 0, 1, 1])
    for n, (height, width, _) in enumerate(info):
        cells = [(y, x, s) for y, x in np.ndindex(scores.shape[2:]) for s in scales]
        anchors = corners(
            np.array([[x + 0.5, y + 0.5, s, s] for y, x, s in cells]) * feature_stride
        )
        found = moved(anchors, by[n].transpose(1, 2, 0).reshape(-1, 4)) - last
        found = found.clip(0, [width - 1, height - 1] * 2)
        score = scores[n, len(scales) :].transpose(1, 2, 0).ravel()
        order = np.argsort(-score)[: options["rpn_pre_nms_top_n"]]
        kept = survivors(order, iou(found + last, found + last), threshold)
        kept = np.resize(kept, options["rpn_post_nms_top_n"])
        rois += [[n, *box] for box in found[kept]]
        kept_scores += [[value] for value in score[kept]]
    return np.array(rois), np.array(kept_scores)


def proposal_sample(count):
    return Sample(
        *map(constant, (positive(count, 4, 2, 3) / 2, real(count, 8, 2, 3) / 8)),
        constant([[16.0, 24, 1]] * count),
        scales=(1.0, 2.0),
        ratios=(1.0,),
        feature_stride=8,
        threshold=0.5,
        rpn_pre_nms_top_n=10,
        rpn_post_nms_top_n=4,
        rpn_min_size=1,
        output_score=True,
        iou_loss=False,
    )


def hawkes(background, alpha, beta, state, lags, marks, valid_length, max_time):
    likelihoods, states = np.zeros(len(lags)), np.zeros_like(state)
    for n, end in enumerate(max_time):
        times = np.cumsum(lags[n, : int(valid_length[n])])
        for k, (a, b) in enumerate(zip(alpha, beta, strict=True)):
            own = times[marks[n, : len(times)] == k]

            def memory(t, own=own, b=b, start=state[n, k]):
                return start * np.exp(-b * t) + np.exp(-b * (t - own[own < t])).sum()

            states[n, k] = memory(end)
            likelihoods[n] += sum(np.log(background[n, k] + a * b * memory(t)) for t in own)
            likelihoods[n] -= background[n, k] * end + a * (state[n, k] + len(own) - memory(end))
    return likelihoods, states


def hawkes_sample(marks=((0, 1, 0), (1, 1, 0)), lengths=(3.0, 2.0)):
    return Sample(
        positive(2, 2),
        positive(2) / 3,
        positive(2, seed=1),
        positive(2, 2, seed=1),
        constant(positive(2, 3)),
        indices(marks),
        constant(lengths),
        constant([7.0, 6.0]),
    )


def encode_sample(matches):
    arrays = [[1.0, -1, 1], [0, 1, 1]], matches, boxes(2, 3), boxes(2, 2), real(4), positive(4)
    return Sample(*map(constant, arrays))


SCORED = np.concatenate([(real(2, 6, 1) > 0) + 0.25, positive(2, 6, 1) / 2, boxes(2, 6)], -1)
LABELS = np.concatenate([[[[0], [1]], [[1], [-1]]], boxes(2, 2, seed=3)], -1)
LABELS[1, 1] = -1
ANCHORS = constant(boxes(1, 8))
TARGETS = ANCHORS, constant(LABELS), constant(real(2, 3, 8))
COLUMNS = {"coord_start": 2, "score_index": 1, "id_index": 0}
STDS = {f"std{i}": value for i, value in enumerate(VARIANCES)}

ROWS = [
    Row(
        "nd.contrib.box_iou",
        iou,
        [
            Sample(constant(boxes(3)), constant(boxes(2, 2)), format="corner"),
            Sample(constant(centred(boxes(3))), constant(centred(boxes(2))), format="center"),
        ],
    ),
    Row(
        "nd.contrib.box_nms",
        box_nms,
        [
            Sample(SCORED, overlap_thresh=0.2, valid_thresh=0.3, topk=5, **COLUMNS),
            Sample(SCORED, overlap_thresh=0.2, force_suppress=True, background_id=7, **COLUMNS),
            Sample(SCORED, overlap_thresh=0.2, valid_thresh=2.0, **COLUMNS),
        ],
    ),
    Row(
        "nd.contrib.bipartite_matching",
        matching,
        [
            Sample(constant(positive(3, 4)), threshold=1.0),
            Sample(constant(positive(4, 3)), threshold=1.9, is_ascend=True, topk=2),
        ],
    ),
    Row(
        "nd.contrib.box_encode",
        encode,
        [encode_sample([[0.0, -1, 1], [1, 1, 0]])],
        bad=[Bad(encode_sample([[2.0, 0, 0], [0, 0, 0]]), "box_encode.*matches")],
    ),
    Row(
        "nd.contrib.box_decode",
        decode,
        [
            Sample(constant(real(2, 3, 4)), constant(boxes(1, 3)), **STDS, clip=clip, format=format)
            for clip, format in ((-1.0, "corner"), (0.25, "center"))
        ],
    ),
    Row(
        "nd.contrib.MultiBoxPrior",
        priors,
        [
            Sample(constant(real(1, 2, 2, 3)), sizes=(0.5, 0.9), ratios=(1.0, 2.0), **options)
            for options in (
                {"clip": True},
                {"clip": False, "steps": (0.2, 0.3), "offsets": (0.25, 0.75)},
            )
        ],
        types=("float32",),
    ),
    Row(
        "nd.contrib.MultiBoxTarget",
        targets,
        [
            Sample(*TARGETS, overlap_threshold=0.4, variances=VARIANCES, **mining)
            for mining in (
                {},
                {
                    "negative_mining_ratio": 1.0,
                    "negative_mining_thresh": 0.4,
                    "ignore_label": -2.0,
                    "minimum_negative_samples": 0,
                },
            )
        ],
        types=("float32",),
        known={"*:*sample 1*": Known("negative mining raises where char is unsigned", on=("arm",))},
    ),
    Row(
        "nd.contrib.MultiBoxDetection",
        None,
        [
            Sample(
                *map(constant, (positive(2, 3, 8) / 2, real(2, 32))),
                ANCHORS,
                threshold=0.5,
                nms_threshold=0.2,
                variances=VARIANCES,
                nms_topk=topk,
                force_suppress=force,
            )
            for topk, force in ((8, False), (4, True))
        ],
        holds=detections_hold,
        types=("float32",),
    ),
    Row("nd.contrib.Proposal", proposals, [proposal_sample(1)], types=("float32",)),
    Row("nd.contrib.MultiProposal", proposals, [proposal_sample(2)], types=("float32",)),
    Row(
        "nd.contrib.hawkesll",
        hawkes,
        [hawkes_sample()],
        types=("float32",),  # it computes in float32 whatever it is given
        bad=[
            Bad(hawkes_sample(marks=((0, 2, 0), (0, 0, 0))), "hawkesll.*marks"),
            Bad(hawkes_sample(lengths=(4.0, 1.0)), "hawkesll.*valid_length"),
        ],
    ),
]
