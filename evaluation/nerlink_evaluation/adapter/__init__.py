"""Makes a system of someone else's model, given as a plain function, with the steps that it lacks."""

from nerlink_evaluation.adapter.adapting import Adapter
from nerlink_evaluation.adapter.candidate_table import CandidateTable
from nerlink_evaluation.adapter.nif_server import nif_server

__all__ = ["Adapter", "CandidateTable", "nif_server"]
