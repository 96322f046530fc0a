csidh_library(csidh_service
  SOURCES dispatcher.cpp items.cpp key_pool.cpp keyring.cpp ledger.cpp locked_bytes.cpp responses.cpp self_test.cpp
          service.cpp usage.cpp work.cpp
  USES csidh_batcher csidh_groupaction csidh_net csidh_proto)
