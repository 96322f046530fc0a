csidh_library(csidh_base
  SOURCES bytes.cpp cores.cpp cpu.cpp declassify.cpp invariant.cpp openssl_error.cpp random.cpp result.cpp secret.cpp
          thread.cpp version.cpp
  USES OpenSSL::Crypto Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS CSIDH_VERSION="${PROJECT_VERSION}")
