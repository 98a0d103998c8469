/*
 * Up to FDR, InfiniBand states the rate of its signals, of which the line code takes a part. These
 * give the fraction of a stated speed that carries data. Each takes a folder in sysfs.
 */
#ifndef FABMARK_LINE_CODE_H
#define FABMARK_LINE_CODE_H

double fm_data_fraction_of_port(const char *port);

/* An IPoIB interface repeats the rate of its port. For any other, this is 1. */
double fm_data_fraction_of_interface(const char *interface);

#endif
