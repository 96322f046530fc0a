csidh_program(csidhctl
  SOURCES commands.cpp encoding_hint.cpp held_keys.cpp main.cpp status.cpp
  USES csidh_doctor csidh_groupaction csidh_keyfile csidh_remote)
