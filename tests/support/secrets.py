"""Made-up secrets of each kind, put together here so that no scanner takes this file for a leak."""

import base64
import json
import string

_ALNUM = string.ascii_letters + string.digits


def _run(rng, alphabet, length):
    return "".join(rng.choices(alphabet, k=length))


def card(rng):
    prefix, length = rng.choice([("4", 16), ("51", 16), ("37", 15), ("6011", 16), ("2221", 16)])
    body = prefix + _run(rng, string.digits, length - len(prefix) - 1)
    total = sum(sum(divmod(int(digit) * (2 - n % 2), 10)) for n, digit in enumerate(reversed(body)))
    number = body + str(-total % 10)
    cuts = [0, 4, 10, 15] if length == 15 else [0, 4, 8, 12, 16]
    return rng.choice(["", " ", "-"]).join(number[a:b] for a, b in zip(cuts, cuts[1:], strict=False))


def iban(rng):
    country, account = rng.choice(
        [("DE", _run(rng, string.digits, 18)), ("GB", "WEST" + _run(rng, string.digits, 14))]
    )
    check = 98 - int("".join(str(int(char, 36)) for char in account + country + "00")) % 97
    text = f"{country}{check:02}{account}"
    return rng.choice(["", " "]).join(text[at : at + 4] for at in range(0, len(text), 4))


def jwt(rng):
    parts = [json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": _run(rng, _ALNUM, 9)})]
    return ".".join(
        base64.urlsafe_b64encode(part).decode().rstrip("=") for part in [*parts, rng.randbytes(32)]
    )


def make(rng):
    """(kind, text to plant, the part of it that must not leave), one of each kind."""
    word, body = _run(rng, _ALNUM, 11) + "7", _run(rng, _ALNUM + "+/", 64)
    prefix = rng.choice(
        ["sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "AIza", "xoxb-", "gsk_", "sk_live_"]
    )
    whole = {
        "email": f"{word}.x+y@mail.example.co.uk",
        "card": card(rng),
        "iban": iban(rng),
        "ssn": f"{rng.randint(100, 665)}-{rng.randint(10, 99)}-{rng.randint(1000, 9999)}",
        "phone": rng.choice(["+44 20 7946 {}", "+1 (415) 555-{}", "+4930901{}"]).format(
            rng.randint(1000, 9999)
        ),
        "jwt": jwt(rng),
        "api_key": rng.choice(
            [prefix + _run(rng, _ALNUM, 36), "AKIA" + _run(rng, string.ascii_uppercase, 16)]
        ),
    }
    fence = "-----{} RSA PRIVATE KEY-----"
    return [(kind, text, text) for kind, text in whole.items()] + [
        ("url_password", f"postgres://app:{word}@db.internal:5432/x", word),
        ("bearer", f"Bearer {word}", word),
        ("private_key", "\n".join([fence.format("BEGIN"), body, body[::-1], fence.format("END")]), body),
        ("secret", rng.choice(["password={}", "api_key: '{}'", '"client_secret": "{}"']).format(word), word),
    ]
