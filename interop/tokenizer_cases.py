"""Write what Hugging Face's tokenizers makes of awkward texts, for the Go tests to match.

tokenizer_cases.py fixtures testdata/tokenizers   the small committed tokenizers
tokenizer_cases.py families DIR                   the same layouts, larger, on many more texts
tokenizer_cases.py hub DIR NAME                   a published tokenizer
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

ROOT = Path(__file__).parent.parent
TEXTS = [
    "",
    " ",
    "Hello, world!",
    " The teacher's lamp; they'RE here, we'll see.  ",
    "In 2024 it cost $1,234,567.89 (²½ ٣٤٥).",
    "line\r\n\r\n  indented\n\ttab \n \u00a0\u3000 end   ",
    "cafe\u0301 café Ångström ﬁ \u017f'\u017f",
    "猫が好き。안녕 Привет مرحبا नमस्ते",
    "👩‍👩‍👧 🇫🇷 \x00\x04\x1f\x7f\x85\ufffd",
    "<s>a</s> b <s> <|end|>  c <mask> word swords",
    "<|endoftext|><|im_start|>user\nHi<|im_end|><|eot_id|>",
    "def f(x):\n    return x**2  # ▁ <0x41>\n",
    "a" * 70 + " " * 30 + "=" * 40,
]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
Json = dict[str, Any]


def byte_level(regex: bool = False, prefix: bool = False) -> Json:
    return {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": True, "use_regex": regex}


def split(pattern: Json, behavior: str = "Isolated") -> Json:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def replace(old: str, new: str) -> Json:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def metaspace(scheme: str, cut: bool) -> Json:
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": cut}


def before_bytes(step: Json, regex: bool = False) -> Json:
    steps = {"type": "Sequence", "pretokenizers": [step, byte_level(regex)]}
    return {"pre_tokenizer": steps, "decoder": byte_level()}


def layouts() -> dict[str, Json]:
    """The parts around the vocabulary, as each family's files have them."""
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    unmark = [replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    llama2 = {"type": "Sequence", "decoders": [*unmark, strip]}
    mark = [{"type": "Prepend", "prepend": "▁"}, replace(" ", "▁")]
    return {
        "gpt2": {"pre_tokenizer": byte_level(regex=True), "decoder": byte_level()},
        "llama2": {"normalizer": {"type": "Sequence", "normalizers": mark}, "decoder": llama2},
        "mistral": {"pre_tokenizer": metaspace("first", False), "decoder": llama2},
        "llama3": before_bytes(split({"Regex": WORDS % "{1,3}"})),
        "qwen": before_bytes(split({"Regex": WORDS % ""})) | {"normalizer": {"type": "NFC"}},
        "regex": before_bytes(split({"Regex": WORDS % "{1,2}"})),
        "smollm2": before_bytes({"type": "Digits", "individual_digits": True}, regex=True),
        "prefixed": {"pre_tokenizer": byte_level(regex=True, prefix=True), "decoder": byte_level()},
        "metaspace": {"pre_tokenizer": metaspace("always", True), "decoder": llama2},
        "gemma": {
            "normalizer": replace(" ", "▁"),
            "pre_tokenizer": split({"String": " "}, "MergedWithPrevious"),
            "decoder": {"type": "Sequence", "decoders": unmark},
        },
    }


def train(name: str, layout: Json, size: int, corpus: list[str]) -> Json:
    is_bytes = layout["decoder"]["type"] == "ByteLevel"
    tokenizer = Tokenizer(models.BPE())
    # Training on whole lines gives tokens that cross the edges of words, so that a wrong cut shows.
    whole_lines = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    sentencepiece = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()])
    tokenizer.pre_tokenizer = whole_lines if is_bytes else sentencepiece
    alphabet = pre_tokenizers.ByteLevel.alphabet() if is_bytes else []
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, limit_alphabet=256 if is_bytes else 140, show_progress=False
    )
    tokenizer.train_from_iterator(corpus, trainer)
    file: Json = json.loads(tokenizer.to_str()) | {"pre_tokenizer": None} | layout
    model, vocab = file["model"], file["model"]["vocab"]
    model["ignore_merges"] = name == "llama3"
    if not is_bytes:
        model |= {"byte_fallback": name != "metaspace", "fuse_unk": True, "unk_token": "<unk>"}
        model["merges"] = [" ".join(pair) for pair in model["merges"]]
        for token in ["<unk>", *(f"<0x{value:02X}>" for value in range(256))]:
            vocab.setdefault(token, len(vocab))
    flags = dict.fromkeys(["special", "normalized", "lstrip", "rstrip", "single_word"], False)
    added = {"<s>": "special", "</s>": "normalized", "<|end|>": "rstrip", "<mask>": "lstrip", "swords": "single_word"}
    file["added_tokens"] = [
        flags | {"id": vocab.setdefault(text, len(vocab)), "content": text, flag: True} for text, flag in added.items()
    ]
    return file


def mixed_texts(count: int) -> list[str]:
    """Random cuts of the awkward texts and of the project's own files, run together."""
    rng = random.Random(1)
    sources = TEXTS[1:] * 3 + [path.read_text() for path in sorted(ROOT.glob("internal/text/tokenizer/*.go"))]

    def cut() -> str:
        source = rng.choice(sources)
        start = rng.randrange(len(source))
        return source[start : start + rng.choice([1, 2, 5, 12, 60])]

    return ["".join(cut() for _ in range(rng.randint(1, 12))) for _ in range(count)] + sources[-8:]


def write(folder: Path, name: str, file: str, texts: list[str]) -> None:
    tokenizer = Tokenizer.from_str(file)
    (folder / f"{name}.json").write_text(file, encoding="utf-8")
    with (folder / f"{name}.cases.jsonl").open("w", encoding="utf-8") as out:
        for text in texts:
            ids = tokenizer.encode(text, add_special_tokens=False).ids
            case = {"text": text, "ids": ids, "decoded": tokenizer.decode(ids, skip_special_tokens=False)}
            print(json.dumps(case, separators=(",", ":")), file=out)


def main(mode: str, folder: str, name: str = "") -> None:
    if mode == "hub":
        file = Path(hf_hub_download(name, "tokenizer.json")).read_text(encoding="utf-8")
        write(Path(folder), name.replace("/", "--"), file, TEXTS + mixed_texts(5000))
        return
    small = mode == "fixtures"
    texts = TEXTS if small else TEXTS + mixed_texts(5000)
    corpus = (ROOT / "internal/text/prose/grammar.go").read_text().splitlines() + texts * (3 if small else 1)
    for family, layout in list(layouts().items())[: 6 if small else None]:
        trained = train(family, layout, 400 if small else 4000, corpus)
        write(Path(folder), family, json.dumps(trained, ensure_ascii=False, separators=(",", ":")), texts)


if __name__ == "__main__":
    main(*sys.argv[1:])
