/* The PCIe links between each network card and its CPU, as sysfs shows them. */
#ifndef FABMARK_INFO_PCIE_H
#define FABMARK_INFO_PCIE_H

#include "fabmark/checkup.h"
#include "fabmark/schema.h"
#include "fabmark/units.h"

struct fm_pcie_mode {
	double gigatransfers; /* Per second and lane. */
	int64_t width;
};

/* A link joins a card, or a switch's upstream port, to the bridge above it. */
struct fm_pcie_link {
	char *pci, *bridge; /* The addresses of its lower and upper ends. */
	struct fm_pcie_mode current;
	struct fm_pcie_mode max;      /* Of its lower end. */
	struct fm_pcie_mode possible; /* The most that both ends can do. */
	double bits_per_second;	      /* In one direction, after encoding and before headers. */
	bool trained_low;
};

/* A physical function. */
struct fm_pcie_card {
	char *pci;
	struct fm_texts devices; /* RDMA devices and then interfaces, its virtual functions' too. */
	int64_t link_speed;	 /* Of its fastest port. */
	FM_LIST(struct fm_pcie_link) links; /* From the card upwards; only those that are known. */
	double bits_per_second;		    /* Of the slowest of those. */
	enum fm_answer reaches_line_rate;
};

struct fm_pcie_cards {
	FM_ITEMS(struct fm_pcie_card);
};

FM_DECLARE_SCHEMA(fm_pcie_card);

/* Appends the cards with a known link. `root` is where /sys is; "" for this machine. */
void fm_pcie_read_cards(const char *root, struct fm_pcie_cards *cards);

/* "16 GT/s x8" */
struct fm_text fm_pcie_show_mode(struct fm_pcie_mode mode);

/* Adds a finding for each fault of the card, or one that it has none. */
void fm_pcie_judge(struct fm_checkup *checkup, const struct fm_pcie_card *card);

#endif
