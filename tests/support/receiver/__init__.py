"""An OTLP receiver on loopback that shares no code with the program, and whose answers a test can script."""

from support.receiver.exchange import Answer, Request, in_turn
from support.receiver.receiver import PROTOCOLS, Receiver

__all__ = ["PROTOCOLS", "Answer", "Receiver", "Request", "in_turn"]
