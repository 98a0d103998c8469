/* What the view of plain rows shows of collectives, matrices and their hosts. */
#ifndef FABMARK_REPORT_VIEW_RANKS_H
#define FABMARK_REPORT_VIEW_RANKS_H

#include "report/view.h"

/* Each takes what applies to it from all the rows of a result, and may write nothing. */
void fm_write_collectives(struct fm_page *page, const struct fm_selection *rows,
			  const struct fm_traits *identity);
void fm_write_hosts(struct fm_page *page, const struct fm_selection *rows,
		    const struct fm_traits *identity);
void fm_plot_collectives(struct fm_page *page, const struct fm_selection *rows);
void fm_plot_hosts(struct fm_page *page, const struct fm_selection *rows);

/* For a summary. */
fm_view_fn fm_write_collectives_summary, fm_write_hosts_summary;

/* The rows with hosts that are worth showing: of a sweep of sizes, only the largest. */
struct fm_selection fm_rows_with_hosts(const struct fm_selection *rows);

/* The figure that a host is ranked by, and the hosts from the slowest. Free the selection. */
double fm_host_figure(const struct fm_row *row, const struct fm_row_host *host);
struct fm_selection fm_hosts_from_slowest(const struct fm_row *row);

#endif
