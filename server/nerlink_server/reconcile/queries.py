"""Answers a batch of queries. Each is linked as one mention, as `nerlink match` links a cell."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from nerlink.cells import CANDIDATES, cell_answer, cell_requests
from nerlink.errors import InputError
from nerlink.formats.files import field_name, listed
from nerlink.limits import MAX_TOP_K
from nerlink_server.answer_size import check_answer_size
from nerlink_server.exchange import Linked, Query
from nerlink_server.failures import Failure
from nerlink_server.reconcile.candidates import by_columns, by_name
from nerlink_server.reconcile.forms import Question, read_questions
from nerlink_server.reconcile.service import ANY_TYPE, Record, Service, as_json


@dataclass(frozen=True)
class _Plan:
    question: Question
    queries: Sequence[Query | InputError]
    """Of one run that keeps to the question's values in shown columns, and perhaps of one that does not."""


class QueryBatch:
    is_batch = True

    def __init__(self, service: Service, field: bytes) -> None:
        self.body = field
        self._service = service
        self._plans: dict[str, _Plan] = {}

    def read(self) -> list[Query | InputError]:
        for key, question in read_questions(self.body).items():
            try:
                self._plans[key] = _Plan(question, self._queries(question))
            except InputError as error:
                self._plans[key] = _Plan(question, [error])
        return [query for plan in self._plans.values() for query in plan.queries]

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        rest, records, size = iter(results), {}, 0
        for key, plan in self._plans.items():
            records[key] = self._result(plan, [next(rest) for _ in plan.queries])
            # What columns alone find is in no forecast, and its descriptions may be long.
            size += sum(len(each.get("description", "")) for each in records[key]["result"])
            check_answer_size(size, "Send fewer queries at a time, or lower their limit")
        return as_json(records)

    def _queries(self, question: Question) -> list[Query]:
        service, values, context = self._service, dict[str, tuple[str, ...]](), []
        for each in question.properties:
            spellings = each.spellings()
            if not service.column(each.pid):
                context += [texts[0] for texts in spellings]
            elif spellings:
                heading = field_name(each.pid)
                values[heading] = (*values.get(heading, ()), *(text for texts in spellings for text in texts))
        top_k = min(max(int(question.limit), CANDIDATES), MAX_TOP_K)
        loose = replace(service.options, top_k=top_k, classes=self._classes(question))
        # A request's `where` takes the place of the server's, which must still hold in other columns.
        usual = {field_name(heading): each for heading, each in (service.defaults.where or {}).items()}
        runs = [replace(loose, where=usual | values), loose] if values else [loose]
        if _has_text(question):
            readings = cell_requests((question.query or "", *context))
            return [Query(each.text, each.spans, options) for options in runs for each in readings]
        if question.query is None and not values:
            shown = listed(service.columns) or "it has none"
            raise InputError(f"a query without text needs a value in a shown column ({shown})")
        return [Query("", [], runs[0])] if values else []

    def _classes(self, question: Question) -> tuple[str, ...] | None:
        types = set(map(str.upper, [question.type] if isinstance(question.type, str) else question.type))
        classes, any_type = types & set(self._service.classes), {ANY_TYPE["id"].upper(), ""}
        if types - classes - any_type:
            raise InputError(f"the types are {', '.join(each['id'] for each in self._service.types)}")
        if question.type_strict == "all":
            if len(classes) > 1:
                raise InputError("no entity has all these types, as each has one class")
        elif types & any_type:
            return None
        return tuple(sorted(classes)) or None

    def _result(self, plan: _Plan, results: list[Linked | Failure]) -> Record:
        question, runs = plan.question, [each for each in results if isinstance(each, Linked)]
        if error := next((each.message for each in results if isinstance(each, Failure)), None):
            return {"result": [], "error": error}
        limit = min(int(question.limit), MAX_TOP_K)
        if _has_text(question):
            return {"result": by_name(*_as_one_each(runs))[:limit]}
        all_count = all(self._service.column(each.pid) for each in question.properties)
        return {"result": by_columns(runs[0], limit, may_match=all_count) if runs else []}


def _as_one_each(readings: list[Linked]) -> Iterator[Linked]:
    for options, run in itertools.groupby(readings, lambda each: each.job.options):
        own = list(run)
        yield Linked([cell_answer([each.mentions[0] for each in own], options)], own[0].job)


def _has_text(question: Question) -> bool:
    return bool(question.query and question.query.strip())
