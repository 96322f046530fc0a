csidh_library(csidh_keyfile SOURCES digits.cpp file.cpp key_file.cpp pem.cpp USES csidh_groupaction)
