"""One HTML file that shows the results with no kernel and no network."""

from workbench.views.report.writing import write_report

__all__ = ["write_report"]
