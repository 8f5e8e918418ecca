name: a
model: a.bif
listen: unix:a
