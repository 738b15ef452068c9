"""The cell magic `%%bayes`, for Jupyter and Quarto."""

from typing import Any

from bayesdsl.api import Prepared
from bayesdsl.errors import SpecError
from bayesdsl.report.report import Report
from bayesdsl.syntax.parser import source_of


def register(shell: Any) -> None:
    def bayes(line: str, cell: str) -> Report:
        """Run the cell as a spec, in which `data = name` takes a frame from the notebook.

        `%%bayes result` also keeps the report as `result`.
        """
        name = line.strip()
        if name and not name.isidentifier():
            raise SpecError(
                "only a name for the result may follow `%%bayes`", hint="put the spec on the next lines"
            )
        if hasattr(shell.user_ns.get(name), "columns"):
            hint = f"the word after `%%bayes` names the report; name the frame by `data = {name}` in the spec"
            raise SpecError(f"the report would replace the data frame `{name}`", hint=hint)
        report = Prepared(source_of("<cell>", cell), frames=shell.user_ns)()
        if name:
            shell.user_ns[name] = report
        return report

    shell.register_magic_function(bayes, "cell")
