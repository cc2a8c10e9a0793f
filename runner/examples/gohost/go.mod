module gohost

go 1.22
