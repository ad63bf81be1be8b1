"""The self-contained `report.html`: its building blocks, and the sections made of them."""
