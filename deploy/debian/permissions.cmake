# The builder's umask must not decide who may open the package's folders.
execute_process(COMMAND chmod -R go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
