# What both programs need in order to talk to a person or a script.
sepset_library(cli
  SOURCES answer_format.cc command_line.cc csv_format.cc health_format.cc interpretation_format.cc
          json.cc progress.cc ranking_format.cc table.cc
  PUBLIC sepset_base sepset_model sepset_rpc nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 Threads::Threads)
# The parser runs once, and is slow to optimise.
set_source_files_properties(command_line.cc PROPERTIES
                            COMPILE_DEFINITIONS SEPSET_VERSION="${PROJECT_VERSION}"
                            COMPILE_OPTIONS -O0)
