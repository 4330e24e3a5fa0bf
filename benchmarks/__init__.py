"""Measure the speed, memory use and accuracy of frpcurate, and compare them with peer libraries."""
