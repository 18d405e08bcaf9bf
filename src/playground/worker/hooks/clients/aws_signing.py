"""AWS signs a request's body, so a request that we change is signed again, by the signer that the program used."""

from __future__ import annotations

import re
from typing import Any

from playground.worker.patching import around

_REMEMBERED = 256
_signers: dict[str, Any] = {}
"""By the Authorization header that each one wrote."""


def patch(module: Any) -> None:
    """The providers' SDKs all sign through botocore."""

    @around(getattr(module, "SigV4Auth", None) or module.CrtSigV4Auth, "add_auth")
    def _(sign: Any, signer: Any, request: Any) -> None:
        sign(signer, request)
        _signers[str(request.headers.get("Authorization"))] = signer
        for old in list(_signers)[:-_REMEMBERED]:
            _signers.pop(old, None)


def is_fixed(headers: dict[str, str]) -> bool:
    signature = headers.get("authorization", "")
    return signature.startswith("AWS4-") and signature not in _signers


def signed_again(method: str, url: str, headers: dict[str, str], body: bytes | None) -> dict[str, str]:
    """`headers` have lower-case names. They come back as they are if the request was not signed."""
    if (signer := _signers.pop(signature := headers.get("authorization", ""), None)) is None:
        return headers
    import hashlib

    from botocore.awsrequest import AWSRequest

    _signers[signature] = signer
    names = re.findall(r"SignedHeaders=([^,]*)", signature)[0].split(";")
    signed = {name: headers[name] for name in names if name in headers}
    if "x-amz-content-sha256" in signed:
        signed["x-amz-content-sha256"] = hashlib.sha256(body or b"").hexdigest()
    request = AWSRequest(method, url, signed, data=body)
    signer.add_auth(request)
    return headers | {name.lower(): value for name, value in request.headers.items()}
