foreach(folder common doctor csidhctl load bench)
  add_subdirectory(${folder})
endforeach()
